"""Detection of a source's corpus from the columns of its tables."""

import io
from collections.abc import Sequence
from contextlib import redirect_stderr

from svdcurate.corpora.base import Corpus
from svdcurate.corpora.registry import CORPORA
from svdcurate.corpora.source import is_table_file
from svdcurate.errors import SourceError, SvdcurateError
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry
from svdcurate.io.tables.column_names import ColumnAliases
from svdcurate.io.tables.reader import NoHeaderError, parse_user_table, validate_table_size


def find_table_entries(entries: Sequence[FileEntry]) -> list[FileEntry]:
    """Return the `entries` that are table files."""
    return [entry for entry in entries if is_table_file(entry)]


def read_table_bytes(entry: FileEntry) -> bytes:
    """Return the content of the table `entry`. Raise SourceError if it cannot be read."""
    validate_table_size(entry.size, entry.name)
    try:
        with entry.open() as stream:
            return stream.read()
    except READ_ERRORS as error:
        raise SourceError(f"Cannot read {entry.name}: {error}. Copy it again.") from error


def has_columns(content: bytes, columns: ColumnAliases, file_name: str | None = None) -> bool:
    """Return whether the table `content` has all of `columns`.

    If the table is malformed, raise an error that names `file_name`, or return False without one.
    """
    try:
        with redirect_stderr(io.StringIO()):  # the code that uses the table reports any warnings
            table = parse_user_table(content, file_name or "", columns, keep_extra_columns=True)
    except SvdcurateError as error:
        if file_name is None or isinstance(error, NoHeaderError):
            return False
        raise
    return set(columns) <= set(table.cells)


def detect_corpora_by_table(tables: Sequence[FileEntry], *, strict: bool) -> list[Corpus]:
    """Return the corpora whose `table_columns` are all in one of `tables`.

    A malformed table raises an error if `strict`, and is ignored otherwise.
    """
    corpora = [corpus for corpus in CORPORA.load_all().values() if corpus.table_columns]
    detected_corpora: dict[str, Corpus] = {}
    for table in tables:
        content = read_table_bytes(table)
        file_name = table.path if strict else None
        for corpus in corpora:
            if has_columns(content, corpus.table_columns, file_name):
                detected_corpora[corpus.name] = corpus
    return list(detected_corpora.values())
