"""Writing and reading the pipeline's Parquet tables."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from svdcurate.errors import WorkspaceError
from svdcurate.io.files import (
    FORMAT_VERSION,
    build_corrupt_file_error,
    validate_format_version,
    write_atomically,
)
from svdcurate.io.paths import is_file
from svdcurate.io.tables.metadata import StoredTableMetadata, TableMetadata
lazy from svdcurate.io.tables.schema import TableSchema
lazy from svdcurate.io.tables.validation import validate_table

_METADATA_KEY = b"svdcurate"
_NULLABLE_DTYPES = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
_BATCH_CELLS = 4_000_000


def compute_content_hash(table: pd.DataFrame) -> str:
    """Hash the column names and values, independently of Parquet and of library versions."""
    digest = hashlib.sha256()
    for name, column in table.items():
        values = column.array  # its methods are faster, since they build no Series
        is_missing = np.asarray(values.isna())
        digest.update(f"{name}\0".encode() + is_missing.tobytes())
        if pd.api.types.is_numeric_dtype(column.dtype):
            digest.update(values.to_numpy("<f8", na_value=0).tobytes())
        else:
            digest.update("\0".join(values.to_numpy(object, na_value="")).encode())
    return digest.hexdigest()


def write_table(
    table: pd.DataFrame, path: Path, schema: TableSchema, **metadata: Unpack[TableMetadata]
) -> pd.DataFrame:
    """Validate, sort and write `table` with its content hash and `metadata`. Return the result."""
    table = validate_table(table, schema)
    row_order = table[schema.unique].sort_values(schema.unique).index
    if not row_order.is_monotonic_increasing:  # reordering copies the table
        table = table.take(row_order).reset_index(drop=True)
    stored_metadata: StoredTableMetadata = {
        "format": FORMAT_VERSION,
        "table": schema.name,
        "content_hash": compute_content_hash(table),
        **metadata,
    }
    arrow_table = pa.Table.from_pandas(table, preserve_index=False).combine_chunks()
    arrow_table = arrow_table.replace_schema_metadata({_METADATA_KEY: json.dumps(stored_metadata)})
    dictionary_columns = [
        field.name for field in arrow_table.schema if not pa.types.is_floating(field.type)
    ]
    with write_atomically(path) as temporary_path:
        pq.write_table(
            arrow_table, temporary_path, use_dictionary=dictionary_columns, write_page_checksum=True
        )
    return table


def read_table_metadata(path: Path) -> StoredTableMetadata:
    """Return the metadata that `write_table` stored in the Parquet file at `path`."""
    if not is_file(path):
        raise WorkspaceError(f"{path} does not exist yet. Run `svdcurate repro` first.")
    try:
        metadata = json.loads((pq.read_schema(path).metadata or {})[_METADATA_KEY])
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise build_corrupt_file_error(path, "it is not a table that svdcurate wrote") from error
    validate_format_version(metadata, path)
    return metadata


def read_table(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read `columns`, by default all, of a table that `write_table` wrote. Verify its checksums."""
    read_table_metadata(path)  # validates the format version
    try:
        with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False) as file:
            batches = [
                file.read(names).to_pandas(types_mapper=_NULLABLE_DTYPES.get)
                for names in split_into_column_batches(file, columns)
            ]
            return pd.concat(batches, axis=1)
    except (pa.ArrowException, OSError) as error:
        raise build_corrupt_file_error(path, str(error)) from error


def split_into_column_batches(
    file: pq.ParquetFile, columns: Sequence[str] | None = None
) -> list[list[str]]:
    """Split `columns`, by default all in `file`, into batches of about _BATCH_CELLS cells.

    Converting a table from Arrow in one step would need twice its size in memory.
    """
    names = file.schema_arrow.names if columns is None else list(columns)
    step = _BATCH_CELLS // max(file.metadata.num_rows, 1) + 1
    return [names[start : start + step] for start in range(0, max(len(names), 1), step)]
