"""Loading of table schemas."""

import pandera.pandas as pa
import pytest

from svdcurate import SvdcurateError
from svdcurate.features.schemas import TEMPLATE_SCHEMA_DIRECTORY, get_builtin_schema
from svdcurate.features.workspace_schemas import compose_schemas
from svdcurate.io.tables.schema import load_schema

TABLE_NAMES = sorted(path.stem for path in TEMPLATE_SCHEMA_DIRECTORY.glob("*.yaml"))


@pytest.mark.slow
@pytest.mark.parametrize("id_dtype", ["Int64", "str"])
@pytest.mark.parametrize("table_name", TABLE_NAMES)
def test_load_schema_reads_the_same_checks_as_pandera(table_name, id_dtype, tmp_path):
    for name, text in compose_schemas(id_dtype).items():
        (tmp_path / name.removeprefix("schemas/")).write_text(text, encoding="utf-8")

    schema = load_schema(table_name, tmp_path)

    if id_dtype == "Int64":
        assert schema == get_builtin_schema(table_name)
    for name in {"session_id", "speaker_id", "pair_id"} & set(schema.columns):
        assert schema.columns[name].dtype == id_dtype
        if id_dtype == "str":
            assert not schema.columns[name].get_checks()
    assert all(column.description and column.unit for column in schema.columns.values())
    pandera_schema = pa.DataFrameSchema.from_yaml(tmp_path / f"{table_name}.yaml")
    for name, column in pandera_schema.columns.items():
        assert {check.name for check in column.checks} == set(schema.columns[name].get_checks())
        assert column.nullable == schema.columns[name].nullable


def test_load_schema_rejects_a_misspelt_key(tmp_path):
    text = (TEMPLATE_SCHEMA_DIRECTORY / "features.yaml").read_text()
    (tmp_path / "features.yaml").write_text(text.replace("nullable", "nulable", 1))
    with pytest.raises(SvdcurateError, match="Did you mean 'nullable'"):
        load_schema("features", tmp_path)
