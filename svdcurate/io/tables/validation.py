"""Validation of a table against its schema."""

import re

import numpy as np
import pandas as pd
lazy import pandera.pandas as pa
lazy from pandera.config import ValidationDepth, config_context

from svdcurate.errors import TableError
from svdcurate.io.tables.schema import ColumnSchema, TableSchema

_MAX_LISTED_FAILURES = 20


def expand_column_patterns(schema: TableSchema, names: list[str]) -> dict[str, ColumnSchema]:
    """Return the columns of `schema`, with each regex column replaced by its matches in `names`."""
    columns: dict[str, ColumnSchema] = {}
    for key, column in schema.columns.items():
        matches = [name for name in names if re.fullmatch(key, name)] if column.regex else [key]
        columns |= dict.fromkeys(matches, column)
    return columns


def coerce_to_schema(table: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """Return `table` with the column order and dtypes of `schema`.

    Raise TableError if a column is missing or unexpected, or if a cast would lose a value.
    """
    columns = expand_column_patterns(schema, list(table.columns))
    missing_columns = [name for name in columns if name not in table]
    extra_columns = [name for name in table if name not in columns]
    if missing_columns or extra_columns:
        raise TableError(
            f"The {schema.name} table does not match schemas/{schema.name}.yaml. Missing from the "
            f"table: {missing_columns}. Not in the schema: {extra_columns}. Restore the schema."
        )
    table = table[list(columns)].reset_index(drop=True)
    for (name, column), dtype in zip(columns.items(), table.dtypes, strict=True):
        try:
            if str(dtype) != column.dtype:
                table[name] = table[name].astype(column.dtype)
        except (TypeError, ValueError) as error:
            raise TableError(
                f"Column {name} of the {schema.name} table is not {column.dtype}: {error}"
            ) from error
    return table


def find_failures(table: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """Return pandera's failure cases for a `table` that has the dtypes of `schema`.

    The result has the columns `column`, `check`, `failure_case` and `index`.
    """
    columns = {
        name: _build_pandera_column(column)
        for name, column in expand_column_patterns(schema, list(table.columns)).items()
    }
    try:
        # Override pandera's environment variables, which can disable validation.
        with config_context(
            validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA
        ):
            pandera_schema = pa.DataFrameSchema(columns, unique=schema.unique or None)
            pandera_schema.validate(table, lazy=True, inplace=True)
    except pa.errors.SchemaErrors as errors:
        return errors.failure_cases
    return pd.DataFrame(columns=["column", "check", "failure_case", "index"])


def validate_table(table: pd.DataFrame, schema: TableSchema) -> pd.DataFrame:
    """Return `table` coerced to `schema`. Raise TableError with a line for each failed check."""
    table = coerce_to_schema(table, schema)
    failures = find_failures(table, schema)
    if failures.empty:
        return table
    lines = [
        f"  {column}: {len(cases):,} rows fail {check}, such as {cases.iloc[0]!r}"
        for (column, check), cases in failures.groupby(["column", "check"])["failure_case"]
    ]
    details = "\n".join(lines[:_MAX_LISTED_FAILURES])
    raise TableError(
        f"The {schema.name} table violates schemas/{schema.name}.yaml. "
        f"Fix the data, or the schema if it is too strict:\n{details}"
    )


def _build_pandera_column(column: ColumnSchema) -> pa.Column:
    checks = [getattr(pa.Check, name)(argument) for name, argument in column.get_checks().items()]
    if column.dtype.startswith("float"):
        checks.append(pa.Check(lambda values: ~np.isinf(values), error="finite"))
    return pa.Column(checks=checks, nullable=column.nullable)
