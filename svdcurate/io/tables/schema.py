"""Loading of the table schemas in `schemas/`.

The files are in pandera's YAML format, with three keys that pandera ignores: a column's `unit` and
`group`, and `borrow`, which includes columns or column groups of the features schema.
"""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from svdcurate.errors import UsageError, WorkspaceError, format_unknown_value
from svdcurate.io.paths import is_file
from svdcurate.io.strict_model import StrictModel, format_validation_error
from svdcurate.io.yaml import parse_yaml, read_utf8

CHECK_NAMES = {"isin", "greater_than", "greater_than_or_equal_to", "less_than_or_equal_to"}


class ColumnSchema(StrictModel):
    """The dtype, documentation and constraints of a column."""

    dtype: Literal["Int64", "float64", "float32", "boolean", "str"]
    title: str | None = None
    description: str
    unit: str
    group: str | None = None
    nullable: bool = False
    regex: bool = False
    isin: list[str] | list[int] | None = None
    greater_than: float | None = None
    greater_than_or_equal_to: float | None = None
    less_than_or_equal_to: float | None = None

    def get_checks(self) -> dict[str, Any]:
        """Return the argument of each value constraint, by the name of its pandera check."""
        return self.model_dump(include=CHECK_NAMES, exclude_none=True)


class TableSchema(StrictModel):
    """The columns and the unique key of a table."""

    schema_type: Literal["dataframe"]
    name: str
    description: str
    unique: list[str]
    borrow: list[str] = []
    columns: dict[str, ColumnSchema] = {}

    def get_column_names(self, *groups: str) -> list[str]:
        """Return the names of the columns in `groups`, in schema order."""
        return [name for name, column in self.columns.items() if column.group in groups]

    def get_numeric_column_names(self, *groups: str) -> list[str]:
        """Return the names of the columns in `groups` whose dtype is not str."""
        names = self.get_column_names(*groups)
        return [name for name in names if self.columns[name].dtype != "str"]

    def with_columns(self, columns: dict[str, ColumnSchema]) -> Self:
        """Return a copy that has exactly `columns`."""
        return self.model_copy(update={"columns": columns, "borrow": []})

    def drop_groups(self, *groups: str) -> Self:
        """Return a copy without the columns in `groups`."""
        return self.with_columns(
            {name: column for name, column in self.columns.items() if column.group not in groups}
        )

    def validate_measure_names(
        self, names: Iterable[str], groups: Iterable[str], parameter: str
    ) -> None:
        """Raise UsageError for `parameter` unless all `names` are numeric columns of `groups`."""
        measures = self.get_numeric_column_names(*groups)
        for name in names:
            if name not in measures:
                raise UsageError(f"{parameter}: {format_unknown_value('measure', name, measures)}")


def build_data_dictionary(schemas: Iterable[TableSchema]) -> list[dict[str, Any]]:
    """Return one row for each column of each of `schemas`."""
    return [
        {
            "table": schema.name,
            "column": name,
            **column.model_dump(include={"dtype", "unit", "nullable", "description"}),
        }
        for schema in schemas
        for name, column in schema.columns.items()
    ]


def load_schema(name: str, directory: Path) -> TableSchema:
    """Load the schema of the table `name` from `directory`, and resolve its `borrow` key."""
    return resolve_schema(directory / f"{name}.yaml", _read_schema_file)


def resolve_schema(path: Path, read_schema: Callable[[Path], TableSchema]) -> TableSchema:
    """Return `read_schema(path)`, with the columns that its `borrow` key includes."""
    schema = read_schema(path)
    if not schema.borrow:
        return schema
    features_schema = resolve_schema(path.with_name("features.yaml"), read_schema)
    feature_columns = features_schema.columns
    included_columns: dict[str, ColumnSchema] = {}
    for key in schema.borrow:
        names = [key] if key in feature_columns else features_schema.get_column_names(key)
        if not names:
            raise UsageError(f"{path}: {format_unknown_value('column', key, feature_columns)}")
        included_columns |= {name: feature_columns[name] for name in names}
    return schema.with_columns(included_columns | schema.columns)


def _read_schema_file(path: Path) -> TableSchema:
    if not is_file(path):
        raise WorkspaceError(f"{path} is missing. In a workspace, `svdcurate init .` restores it.")
    return _parse_schema(path, read_utf8(path))


@cache
def _parse_schema(path: Path, text: str) -> TableSchema:
    try:
        return TableSchema.model_validate(parse_yaml(text, path))
    except ValidationError as error:
        raise UsageError(f"{path} is invalid:\n{format_validation_error(error)}") from error
