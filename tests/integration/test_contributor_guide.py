"""The contributor's guide: a corpus, a feature and a model each take one new file."""

import json
import re

import pandas as pd
import pytest
import soundfile

from tests.support.helpers import (
    REPOSITORY_ROOT,
    copy_package,
    edit_params,
    make_vowel,
    run_cli_subprocess,
)

EXAMPLE_PATTERN = re.compile(r"^```python\n# svdcurate/(\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_guide_examples_run_through_pipeline_without_other_edits(tmp_path):
    package_directory, environment = copy_package(tmp_path)
    examples = EXAMPLE_PATTERN.findall(
        (REPOSITORY_ROOT / "docs/architecture.md").read_text("utf-8")
    )
    assert len(examples) == 3
    for relative_path, source_code in examples:
        (package_directory / relative_path).write_text(source_code)
    source = tmp_path / "recordings"
    source.mkdir()
    for index in range(30):
        label, hnr_db = ("dysphonia", 12) if index % 2 else ("healthy", 28)
        samples = make_vowel(seed=index, hnr_db=hnr_db)
        soundfile.write(source / f"s{index:02}_{label}.wav", samples, 25_000)

    root = tmp_path / "ws"
    options = ["--source", source, "--corpus", "example"]
    run_cli_subprocess("init", root, *options, cwd=tmp_path, env=environment)
    with edit_params(root) as params:
        params["run"]["models"] = ["threshold"]
    run_cli_subprocess("repro", "baseline", cwd=root, env=environment)

    features = pd.read_parquet(root / "data/cured/features.parquet")
    assert len(features) == 30
    assert features["peak"].between(0.01, 1).all()
    metrics = json.loads((root / "data/results/metrics.json").read_text())
    assert metrics["pathological"]["threshold"]["uar"] > 0.8
