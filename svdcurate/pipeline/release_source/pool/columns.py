"""Merging the extra columns of pooled releases, such as ratings."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from svdcurate.io.console import format_list
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.pipeline.release_source.tables import SourceTables

logger = logging.getLogger(__name__)

CORPUS_COLUMN = ColumnSchema(
    dtype="str", description="The source corpus, which is also the prefix of the ids", unit="none"
)
_NUMERIC_DTYPES = ("Int64", "float64", "float32")


def separate_conflicting_columns(sources: Mapping[str, SourceTables]) -> dict[str, SourceTables]:
    """Rename each extra column whose type differs between `sources` to SOURCE_COLUMN.

    A user's own column `corpus` is renamed too.
    """
    types_by_column = defaultdict[str, set[str]](set)
    for tables in sources.values():
        for column, schema in tables.corpus.columns.items():
            is_numeric = schema.dtype in _NUMERIC_DTYPES
            types_by_column[column].add("numeric" if is_numeric else schema.dtype)
    renamed_sources = {}
    for name, tables in sources.items():
        conflicts = {column for column, types in types_by_column.items() if len(types) > 1}
        conflicts.discard("corpus")
        if not tables.corpus.members:
            conflicts.add("corpus")
        new_names = {key: f"{name}_{key}" for key in tables.corpus.columns if key in conflicts}
        if new_names:
            logger.warning(
                f"The pooled table has {format_list(list(new_names))} of {name} as "
                f"{format_list(list(new_names.values()))}: another source has a different column "
                "with the same name."
            )
        columns = {new_names.get(key, key): schema for key, schema in tables.corpus.columns.items()}
        renamed_sources[name] = replace(
            tables,
            corpus=replace(tables.corpus, columns=columns),
            features=tables.features.rename(columns=new_names),
        )
    return renamed_sources


def merge_column_schemas(sources: Mapping[str, SourceTables]) -> dict[str, ColumnSchema]:
    """Return `corpus`, and the extra columns of `sources`, which are null where one lacks them."""
    merged_columns: dict[str, ColumnSchema] = {}
    for tables in sources.values():
        for column, schema in tables.corpus.columns.items():
            schema = schema.model_copy(update={"nullable": True})
            previous = merged_columns.setdefault(column, schema)
            if previous != schema:
                merged_columns[column] = ColumnSchema(
                    dtype=schema.dtype if schema.dtype == previous.dtype else "float64",
                    description=previous.description,
                    unit=previous.unit,
                    nullable=True,
                )
    return merged_columns | {"corpus": CORPUS_COLUMN}
