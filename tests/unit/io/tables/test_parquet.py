"""Writing and reading the pipeline's tables."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandera.config import config_context

from svdcurate import SvdcurateError
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table

SPLIT_TABLE = pd.DataFrame(
    {
        "session_id": [2, 1],
        "speaker_id": [5, 6],
        "sex": ["female", "male"],
        "age": [30.5, 40.0],
        "synthetic": True,
        "label": [0, 1],
        "pair_id": [6, 6],
        "split": "train",
        "fold_0": [1, 1],
    }
)


def test_write_table_output_depends_on_values_but_not_on_row_order_or_dtypes(tmp_path):
    schema = get_builtin_schema("split")
    original_path = tmp_path / "original"
    reordered_path = tmp_path / "reordered"
    modified_path = tmp_path / "modified"
    write_table(SPLIT_TABLE, original_path, schema)
    write_table(SPLIT_TABLE[::-1].astype({"sex": object, "label": float}), reordered_path, schema)
    write_table(SPLIT_TABLE.assign(age=[30.5, 41]), modified_path, schema)

    assert original_path.read_bytes() == reordered_path.read_bytes()
    original_hash = read_table_metadata(original_path)["content_hash"]
    assert read_table_metadata(modified_path)["content_hash"] != original_hash
    assert read_table(original_path)["session_id"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("age", np.inf),
        ("label", 1.7),
        ("sex", "w"),
        ("label", None),
        ("session_id", 1),
        ("extra", 1),
    ],
)
def test_write_table_rejects_invalid_data_even_if_pandera_is_disabled(tmp_path, column, value):
    table = SPLIT_TABLE.assign(**{column: value})
    with config_context(validation_enabled=False), pytest.raises(SvdcurateError, match=column):
        write_table(table, tmp_path / "t", get_builtin_schema("split"))
    assert not list(tmp_path.iterdir())


def test_read_table_reassembles_column_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("svdcurate.io.tables.parquet._BATCH_CELLS", 2)
    path = tmp_path / "t.parquet"
    table = pd.DataFrame({"n": pd.array([1, None]), "x": [0.5, 1.5], "text": ["a", None]})
    metadata = {"svdcurate": json.dumps({"format": FORMAT_VERSION})}
    pq.write_table(pa.table(table).replace_schema_metadata(metadata), path)
    pd.testing.assert_frame_equal(read_table(path), table)
    pd.testing.assert_frame_equal(read_table(path, ["text", "x", "n"]), table[["text", "x", "n"]])
