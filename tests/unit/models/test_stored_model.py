"""Models that are loaded from the pipeline's safetensors files."""

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.models.registry import get_declaration, get_plug_in_name
from tests.support.helpers import read_output_table
from tests.unit.models.helpers import MODEL_NAMES, read_features_with_dates

STORED_NAMES = [name for name in MODEL_NAMES if name not in get_declaration(name).private_names]


@pytest.mark.parametrize("model_name", STORED_NAMES)
def test_loaded_model_reproduces_stored_holdout_predictions(demo, model_name):
    directory = demo / "data/models/pathological" / get_plug_in_name(model_name)
    split = read_output_table(demo, "splits/pathological")
    predictions = pd.read_parquet(directory / "predictions.parquet")
    expected = predictions.query("model == @model_name and scheme == 'test'")
    expected = expected.merge(split[["speaker_id", "session_id"]])
    model = svdcurate.Model.load(directory / f"{model_name}.safetensors")
    scores = model.score(read_features_with_dates(demo), read_output_table(demo, "measured/frames"))
    assert len(expected) == (split["split"] == "test").sum()
    np.testing.assert_allclose(scores[expected["session_id"]], expected["score"], atol=1e-5)
