"""The Croissant metadata, validated with the reference implementation."""

import json

import pandas as pd
import pytest

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.registry import CORPORA
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.releases.croissant import build_croissant_metadata
from tests.unit.releases.helpers import RELEASE_METADATA


@pytest.mark.slow
def test_build_croissant_metadata_conforms_to_specification(tmp_path):
    import mlcroissant

    release_metadata = RELEASE_METADATA | {"url": "https://lab.example/voices"}
    corpus = CorpusInfo.from_corpus(CORPORA.load("svd"))
    schemas = {name: get_builtin_schema(name) for name in ("features", "exclusions", "indices")}
    for name in schemas:
        pd.DataFrame({"recording_id": ["1-a_n"]}).to_parquet(tmp_path / f"{name}.parquet")

    text = json.dumps(build_croissant_metadata(release_metadata, corpus, tmp_path, schemas))

    (tmp_path / "croissant.json").write_text(text)
    metadata = mlcroissant.Dataset(tmp_path / "croissant.json").metadata
    assert metadata.url == release_metadata["url"]
    assert [creator.name for creator in metadata.creators] == ["Anonymous"]
    assert not metadata.issues.warnings
    assert str(tmp_path) not in text
    assert "zenodo" not in text  # synthetic data is not derived from the SVD
