"""The metadata that is stored as JSON inside each parquet file."""

from collections.abc import Collection, Sequence
from typing import NotRequired, TypedDict

from svdcurate.io.types import JsonObject


class EngineInfo(TypedDict):
    """The code and the `measure` parameters that produced a table's measurements."""

    code: str  # fingerprint of the measurement code
    pitch_range: str  # "auto", or "FLOOR:CEILING" in Hz
    uncut: NotRequired[bool]  # absent in format 1


class Provenance(TypedDict, total=False):
    """The origin of a table's or a release's data. An intermediate table has only some keys."""

    corpus: str  # the corpus's name; absent in format 1, which supported only SVD
    synthetic: bool  # whether the audio was generated
    engine: EngineInfo
    labels_complete: bool  # whether the metadata lists every diagnosis of each session
    engine_probe: dict[str, float]  # only in a manifest: the measurements of a fixed test signal


class TableMetadata(Provenance, total=False):
    """The metadata that a caller can pass to `write_table`."""

    corrections: str  # hash of the corrections that were applied
    data_hash: str  # content hash of the curated table that this table was derived from

    # Only in the table of recordings:
    correction_files: Sequence[tuple[Sequence[str], Collection[str]]]  # a row's cells and files
    correction_problems: list[str]  # messages for the rows that block a release

    # Only in the table of frames:
    frame_hashes: dict[str, str]  # content hash of each recording's frames, by `audio_hash`

    # Only in an experiment's table:
    parts_hash: str  # content hash of the split assignment table
    settings: JsonObject  # the parameters that the results depend on
    notes: list[str]  # remarks to display with the results


class StoredTableMetadata(TableMetadata):
    """The metadata of a stored table, including the keys that `write_table` adds."""

    format: int  # storage format version
    table: str  # name of the table's schema
    content_hash: str
