"""Loading the visits of a workspace, a release or a plain table."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from svdcurate.analysis.visits.data import VisitData, select_main_utterance
from svdcurate.analysis.visits.labels import find_isolated_labels, find_misspelt_labels
from svdcurate.analysis.visits.measures import get_clinical_measures
from svdcurate.analysis.visits.plain_table import TableSource, parse_utterance, read_plain_table
from svdcurate.analysis.visits.table_measures import is_user_measure
from svdcurate.corpora.base import SPAN_COLUMNS
from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.annotations import drop_duplicate_recordings, get_normative_mask
from svdcurate.curation.visit_columns import add_visit_columns
from svdcurate.curation.workspace_query import read_current_metadata
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.parquet import read_table
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_UNNAMED_UTTERANCE = "unnamed"


def load_visit_data(
    table: TableSource | None = None,
    release: StrPath | None = None,
    workspace: StrPath = ".",
    utterance: str | None = None,
    by: str | None = None,
) -> VisitData:
    """Load the plain `table`, or else `release`, or else the current outputs of `workspace`.

    `utterance` is by default the main vowel. `by` is the column that has the speakers' groups.
    """
    if table is not None and release is not None:
        raise UsageError("Pass either a table or --release, not both.")
    if table is not None:
        return _build_visit_data(*read_plain_table(table, by), utterance)
    if release is not None:
        opened_release = Release.open(Path(release))
        features_path = opened_release.directory / "features.parquet"
        corpus = opened_release.corpus
    else:
        current_workspace = Workspace.find(Path(workspace))
        read_current_metadata(current_workspace)
        features_path = current_workspace.features_file
        corpus = CorpusInfo.load(current_workspace.corpus_file)
    return read_curated_visits(read_table(features_path), list(corpus.columns), utterance, by)


def read_curated_visits(
    curated: pd.DataFrame,
    user_columns: Sequence[str] = (),
    utterance: str | None = None,
    by: str | None = None,
) -> VisitData:
    """Return the clinical measures and the numeric `user_columns` of a curated table."""
    by_column = None if by is None else _find_column(curated, by)
    numeric_columns = curated.filter(user_columns).select_dtypes("number").columns
    user_measures = filter(is_user_measure, numeric_columns.drop(SPAN_COLUMNS, errors="ignore"))
    measure_names = [
        name
        for name in (*get_clinical_measures(), *user_measures)
        if name in curated and name != by_column
    ]
    # A healthy child's visits show the measurement error too.
    is_healthy = get_normative_mask(
        curated[["speaker_id", "healthy"]].assign(minor=False, **curated.filter(["ever_patient"]))
    )
    rows = add_visit_columns(curated).assign(
        healthy=is_healthy.astype("boolean").mask(curated["healthy"].isna()),
        group=None if by_column is None else normalize_cells(curated[by_column], is_free_text=True),
    )
    rows["healthy"] = rows.groupby("speaker_id")["healthy"].transform("min")
    rows = drop_duplicate_recordings(rows)
    if unordered_count := rows.loc[rows["visit_index"].isna(), "session_id"].nunique():
        logger.warning(
            f"Omitted {pluralize(unordered_count, 'session')} whose visit this older format does "
            "not store. Run `svdcurate repro` in the workspace that has the recordings."
        )
    for label, frequent_label in find_misspelt_labels(rows["visit"]).items():
        logger.warning(
            f"The visit '{label}' counts as a separate one. If it is '{frequent_label}' misspelt, "
            "correct the metadata table, and run `svdcurate repro`."
        )
    return _build_visit_data(rows.dropna(subset="visit_index"), measure_names, utterance)


def _find_column(curated: pd.DataFrame, name: str) -> str:
    """Return the column of `curated` that `name` spells. Raise UsageError if there is none."""
    if normalize_column_name(name) == "diagnosis":
        name = "pathologies_en"
    for column in curated:
        if normalize_column_name(column) == normalize_column_name(name):
            return column
    raise UsageError(
        format_unknown_value("--by column", name, curated.select_dtypes(exclude="float"))
    )


def _build_visit_data(
    rows: pd.DataFrame, measure_names: list[str], utterance: str | None
) -> VisitData:
    """Select an utterance from `rows`. Raise UsageError if it is unknown or has no values."""
    if utterance is not None or rows["utterance"].notna().any():
        rows = rows.fillna({"utterance": _UNNAMED_UTTERANCE})
        utterance = _select_utterance(rows["utterance"], utterance)
    if isolated_labels := find_isolated_labels(rows["visit"], rows["speaker_id"]):
        logger.warning(
            f"Only one speaker has each of these visits: {format_list(isolated_labels)}. If one is "
            "another name for a shared visit, rename it."
        )
    groups = rows["group"].astype("str")
    groups = groups.groupby(groups.str.casefold()).transform("first")
    # A group may be entered only once, in a row of another utterance.
    visit_groups = groups.groupby([rows["speaker_id"], rows["visit_index"]]).transform("first")
    rows = rows.assign(group=groups.fillna(visit_groups))
    data = VisitData.from_rows(rows, measure_names, utterance)
    if not data.measures:
        raise UsageError(f"No measure has a value. The measures are {format_list(measure_names)}.")
    other_names = [name for name in measure_names if name not in data.measures]
    if other_names := list(rows[other_names].dropna(axis=1, how="all")):
        logger.warning(
            f"These measures have no value for {utterance}, but do for another --utterance: "
            f"{format_list(other_names)}."
        )
    return data


def _select_utterance(utterances: pd.Series, name: str | None) -> str:
    """Return the one of `utterances` that `name` spells, by default the main vowel."""
    counts = utterances.value_counts()
    if name is not None:
        utterance = name if name in counts else parse_utterance(name)
        if utterance not in counts:
            raise UsageError(format_unknown_value("utterance", name, counts.index))
        return utterance
    utterance = select_main_utterance(utterances)
    if len(counts) > 1:
        logger.info(
            f"Analyzing the utterance {utterance}. Select another with --utterance: "
            f"{format_list(sorted(counts.index.drop(utterance)))}."
        )
    return utterance
