"""Reading a metadata table as a corpus, without audio."""

from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.table import build_contents
from svdcurate.corpora.table_rows import COLUMNS
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.tables.reader import parse_user_table
from tests.support.helpers import DEFAULT_PARAMS

FILE_NAMES = [f"take{index}.wav" for index in range(200)]


def parse_table(text, encoding="utf-8"):
    """Return the metadata table whose content is `text`."""
    return parse_user_table(text.encode(encoding), "visits.csv", COLUMNS, keep_extra_columns=True)


def build_params(**source_params):
    """Return the default params with `source_params` in the section `source`."""
    source = DEFAULT_PARAMS.source.model_copy(update=source_params)
    return DEFAULT_PARAMS.model_copy(update={"source": source})


def read_contents(text, params=DEFAULT_PARAMS):
    """Return the contents of a source that has FILE_NAMES and the metadata table `text`."""
    entries = [FileEntry(name, name, None, 1, "") for name in FILE_NAMES]
    return build_contents(parse_table(text), CorpusSource(entries, None, params))


def list_values(column):
    """Return the values of `column`, with None for null."""
    return column.astype(object).where(column.notna(), None).tolist()
