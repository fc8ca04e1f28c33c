"""The Saarbrücken Voice Database (SVD).

Its readers need pandas, so they are imported lazily. Passing a lazy name to `Corpus` would import
it, hence the wrapper functions.
"""

from collections.abc import Sequence
from pathlib import Path

lazy import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.file_names import parse_file_name
from svdcurate.corpora.svd.labels import LABELS
from svdcurate.corpora.svd.links import CREDIT, DOI, FULL_TABLE_HINT
from svdcurate.corpora.svd.sources import BUILTIN_SOURCES
lazy from svdcurate.corpora.svd.errata import load_errata
lazy from svdcurate.corpora.svd.index import index_source
lazy from svdcurate.corpora.svd.metadata import COLUMNS, read_sessions
lazy from svdcurate.io.tables.reader import read_user_table


def _matches_file_names(file_names: Sequence[str]) -> bool:
    return any(parse_file_name(name).session_id is not None for name in file_names)


def _read_source(source: CorpusSource) -> CorpusContents:
    return index_source(source)


def _load_errata(sessions: pd.DataFrame) -> pd.DataFrame:
    return load_errata(sessions)


def _read_sessions(path: Path) -> pd.DataFrame:
    return read_sessions([read_user_table(path, COLUMNS)])


CORPUS = Corpus(
    name="svd",
    title="the Saarbrücken Voice Database",
    read_source=_read_source,
    labels=LABELS,
    matches_file_names=_matches_file_names,
    table_columns={"AufnahmeID": (), "SprecherID": ()},
    credit=CREDIT,
    doi=DOI,
    licence="CC-BY-4.0",
    public=True,
    id_dtype="Int64",
    builtin_sources=BUILTIN_SOURCES,
    load_errata=_load_errata,
    read_sessions=_read_sessions,
    getting_metadata=FULL_TABLE_HINT,
)
