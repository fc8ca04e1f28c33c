"""The step that selects a cohort's sessions and assigns them to folds."""

import logging

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.models.tasks import get_task
from svdcurate.models.tasks.base import SplitInputs
from svdcurate.splits.assignment import find_person_ids
from svdcurate.splits.build import CohortSplit
from svdcurate.splits.cohorts import describe_unreleased_input
from svdcurate.splits.ratings import list_rating_columns
from svdcurate.splits.selection import get_corpus_columns
from svdcurate.splits.summary_types import SummaryHeader
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.pipeline.release_source.splits import find_released_split

logger = logging.getLogger(__name__)


def run_step(workspace: Workspace, cohort: str) -> None:
    """Write the split table of `cohort` and its summary."""
    cohort_params = workspace.params.cohorts[cohort]
    task = get_task(cohort_params)
    corpus = CorpusInfo.load(workspace.corpus_file)
    metadata = read_table_metadata(workspace.features_file)
    columns = ["session_id", "utterance", "duplicate_of", *list_rating_columns(corpus.columns)]
    sessions = read_table(workspace.sessions_file)
    subsets = read_table(workspace.split_assignment_file)
    # The other cohorts keep all linked speakers, so that their released splits are reproduced.
    if cohort_params.classes or get_corpus_columns(sessions):
        subsets = _add_person_ids(subsets, workspace)
    inputs = SplitInputs(
        sessions=sessions,
        recordings=drop_duplicate_recordings(read_table(workspace.features_file, columns)),
        subsets=subsets,
        corpus=corpus,
        labels_complete=metadata["labels_complete"],
        cohort_params=cohort_params,
        cohort_key=f"{workspace.params_file}, cohorts.{cohort}",
        split_params=workspace.params.split,
        seed=workspace.params.seed,
    )
    split = None
    if not workspace.params.source.has_audio:
        split = find_released_split(workspace, cohort, inputs)
        reason = describe_unreleased_input(cohort_params, inputs.split_params)
        if split is None and reason:
            split = CohortSplit.create_skipped(reason)
    split = split or task.build_split(inputs)

    synthetic = metadata["synthetic"]
    table = split.table.assign(synthetic=synthetic)
    schema = workspace.load_schema(task.split_schema)
    write_table(
        table,
        workspace.get_split_file(cohort),
        schema,
        synthetic=synthetic,
        data_hash=metadata["content_hash"],
    )
    header: SummaryHeader = {
        "format": FORMAT_VERSION,
        "cohort": cohort,
        "rule": cohort_params.model_dump(),
        "synthetic": synthetic,
    }
    # A released summary has a header too. The first occurrence determines the order of the keys.
    write_json(workspace.get_split_summary_file(cohort), {**header, **split.summary, **header})
    if split.summary["skipped"]:
        logger.warning(f"Skipped {cohort}: {split.summary['skipped']}.")


def _add_person_ids(subsets: pd.DataFrame, workspace: Workspace) -> pd.DataFrame:
    """Return `subsets` with a `person_id`, which speakers with identical recordings share."""
    recordings = read_table(workspace.features_file, ["speaker_id", "audio_hash"])
    person_ids = find_person_ids(subsets["speaker_id"], recordings)
    return subsets.assign(person_id=subsets["speaker_id"].map(person_ids))
