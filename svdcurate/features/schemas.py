"""The built-in table schemas: the template's files, plus the columns of the feature groups."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from svdcurate.features.groups.mfcc import FRAME_COLUMNS
from svdcurate.features.registry import get_feature_groups, get_pipeline_groups
from svdcurate.io.tables.schema import ColumnSchema, TableSchema, resolve_schema
from svdcurate.io.yaml import read_yaml
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

TEMPLATE_SCHEMA_DIRECTORY = TEMPLATE_DIRECTORY / "schemas"
SCHEMAS_WITH_FEATURES = ("features", "measurements", "frames")
# These groups and columns precede the column `flags`, and all other features follow it.
_BEFORE_FLAGS = ("voice", "cpps", "pitch_floor_hz", "pitch_ceiling_hz")

type SchemaFields = dict[str, Any]


def build_schema_fields(name: str, features: Iterable[str]) -> SchemaFields:
    """Return the raw schema of the table `name`, with the columns of the groups `features`."""
    schema = read_yaml(TEMPLATE_SCHEMA_DIRECTORY / f"{name}.yaml")
    if name not in SCHEMAS_WITH_FEATURES:
        return schema
    feature_columns = _build_column_fields(features)
    leading_columns = _select_leading_columns(feature_columns)
    if name == "features":
        template_columns = list(schema["columns"].items())
        flags_index = list(schema["columns"]).index("flags")
        # A key that occurs in several operands keeps the position of its first occurrence.
        schema["columns"] = (
            dict(template_columns[:flags_index])
            | leading_columns
            | {"flags": schema["columns"]["flags"]}
            | feature_columns
            | dict(template_columns[flags_index:])
        )
    elif name == "measurements":
        leading_groups = [fields["group"] for fields in leading_columns.values()]
        all_groups = [fields["group"] for fields in feature_columns.values()]
        schema["borrow"] = list(dict.fromkeys([*leading_groups, *schema["borrow"], *all_groups]))
    else:
        schema["columns"] |= {
            column_name: {
                "description": column.description,
                "dtype": "float32",
                "unit": column.unit,
            }
            for column_name, column in FRAME_COLUMNS.items()
        }
    return schema


def get_builtin_schema(name: str, features: Iterable[str] | None = None) -> TableSchema:
    """Return the schema `name` as `init` creates it, for code that has no workspace.

    `features` are the feature groups, by default those that the pipeline measures.
    """
    group_names = get_pipeline_groups() if features is None else tuple(features)
    return _resolve_builtin_schema(name, group_names)


@cache
def _resolve_builtin_schema(name: str, features: tuple[str, ...]) -> TableSchema:
    """Return the schema `name`, including the columns that it imports from other schemas."""
    return resolve_schema(
        TEMPLATE_SCHEMA_DIRECTORY / f"{name}.yaml",
        lambda path: _load_unresolved_schema(path.stem, features),
    )


@cache
def _load_unresolved_schema(name: str, features: tuple[str, ...]) -> TableSchema:
    return TableSchema.model_validate(build_schema_fields(name, features))


def _select_leading_columns(columns: dict[str, SchemaFields]) -> dict[str, SchemaFields]:
    """Return the `columns` that precede `flags`, in the order of _BEFORE_FLAGS."""
    leading_columns = {}
    for column_or_group in _BEFORE_FLAGS:
        for name, fields in columns.items():
            if column_or_group in (name, fields["group"]):
                leading_columns[name] = fields
    return leading_columns


def _build_column_fields(features: Iterable[str]) -> dict[str, SchemaFields]:
    """Return the schema fields of each column of the groups `features`, in column order."""
    requested_features = set(features)
    columns = {}
    for group_name, group in get_feature_groups().items():
        if group_name not in requested_features:
            continue
        for column_name, column in group.columns.items():
            fields = vars(column) | {"group": column.group or group_name, "nullable": True}
            columns[column_name] = {
                key: value
                for key, value in fields.items()
                if value is not None and key in ColumnSchema.model_fields
            }
    return columns
