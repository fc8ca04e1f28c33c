"""The subsets and the cohorts' splits of a source release.

A release has ages in whole years and no dates, so matching again would give other pairs. Its splits
are therefore stored in data/index/, and reused while their inputs are unchanged.
"""

import logging
import shutil
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.info import CORPUS_SEPARATOR
from svdcurate.io.files import read_json, write_json
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.types import JsonObject
from svdcurate.models.tasks import get_task
from svdcurate.models.tasks.base import SplitInputs
from svdcurate.pipeline.release_source.settings import read_released_params
from svdcurate.releases.assignments import extract_split_assignment
from svdcurate.releases.derived import get_source_store_directory, store_source_assignments
from svdcurate.releases.release import Release
from svdcurate.splits.build import CohortSplit
from svdcurate.splits.released_assignment import SplitAssignment
from svdcurate.splits.summary import describe_members, describe_pairs
from svdcurate.splits.summary_types import (
    ClassSummary,
    SplitSummary,
    is_class_summary,
    read_split_summary,
)
from svdcurate.workspace.params import CohortParams, SplitParams
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_SETTINGS_FILE_NAME = "settings.json"


def store_released_splits(workspace: Workspace, releases: Mapping[str, Release]) -> None:
    """Store the split assignments of `releases`, and the splits of a single one with its settings.

    The cohorts of several releases are matched again.
    """
    directory = get_source_store_directory(workspace)
    shutil.rmtree(directory, ignore_errors=True)
    if len(releases) > 1:
        assignments = [_extract_pooled_assignment(*item) for item in releases.items()]
        store_source_assignments(workspace, assignments)
        write_json(directory / _SETTINGS_FILE_NAME, {"cohorts": {}})
        return
    (release,) = releases.values()
    assignment = extract_split_assignment(release)
    assignment = replace(assignment, version=f"{release.version} of the source")
    store_source_assignments(workspace, [assignment])
    params = read_released_params(release)
    cohorts = set(release.list_file_stems("splits", ".parquet"))
    rules = {name: rule.model_dump() for name, rule in params.cohorts.items() if name in cohorts}
    settings = {"seed": params.seed, "split": params.split.model_dump(), "cohorts": rules}
    write_json(directory / _SETTINGS_FILE_NAME, {"format": params.format, **settings})
    (directory / "splits").mkdir()
    for cohort in rules:
        for name in (f"splits/{cohort}.parquet", f"splits/{cohort}.json"):
            shutil.copyfile(release.directory / name, directory / name)


def _extract_pooled_assignment(name: str, release: Release) -> SplitAssignment:
    """Return the split assignment of `release`, with the ids that it has in a pool as `name`."""
    assignment = extract_split_assignment(release)
    rows = assignment.rows
    if not release.corpus.members:
        prefix = f"{name}{CORPUS_SEPARATOR}"
        rows = [
            row._replace(
                session_id=f"{prefix}{row.session_id}", speaker_id=f"{prefix}{row.speaker_id}"
            )
            for row in rows
        ]
    return replace(assignment, version=f"{release.version} of {name}", rows=rows)


def find_released_split(
    workspace: Workspace, cohort: str, inputs: SplitInputs
) -> CohortSplit | None:
    """Return the source release's split with the rule of `cohort`, unless its inputs changed."""
    directory = get_source_store_directory(workspace)
    settings = read_json(directory / _SETTINGS_FILE_NAME)
    released_names = [
        name
        for name, rule in settings["cohorts"].items()
        if _is_same_rule(CohortParams.model_validate(rule), inputs.cohort_params)
    ]
    if not released_names:
        return None
    table = read_table(directory / "splits" / f"{released_names[0]}.parquet")
    summary = read_split_summary(directory / "splits" / f"{released_names[0]}.json")
    if change := _describe_change(workspace, settings, CohortSplit(table, summary), inputs):
        logger.warning(
            f"The split of {cohort} differs from the release's, because {change}. It is built from "
            "ages in whole years, within the release's subsets."
        )
        return None
    if is_class_summary(summary) and "members" not in summary:
        summary = _complete_format1_summary(summary, table, inputs)
    return CohortSplit(table, summary)


def _is_same_rule(first: CohortParams, second: CohortParams) -> bool:
    """Return whether the rules are equal, including the order of `classes`, which sets `label`."""
    return first == second and first.class_names == second.class_names


def _describe_change(
    workspace: Workspace, settings: JsonObject, released: CohortSplit, inputs: SplitInputs
) -> str | None:
    """Return which of `inputs` differs from those of the `released` split, or None."""
    if settings["seed"] != inputs.seed:
        return "`seed` changed"
    if SplitParams.model_validate(settings["split"]) != inputs.split_params:
        return "`split` changed"
    subsets = released.table["speaker_id"].map(inputs.subsets.set_index("speaker_id")["split"])
    if _has_corrected_rows(workspace, released, inputs):
        return "corrections.csv changes its sessions"
    if (subsets != released.table["split"]).any():
        return "another cohort or release has some of its speakers in another subset"
    return None


def _has_corrected_rows(workspace: Workspace, released: CohortSplit, inputs: SplitInputs) -> bool:
    """Return whether a correction applies to a speaker who was, or now is, a candidate."""
    recordings = read_table(workspace.recordings_file, ["speaker_id", "decisions"])
    candidates = get_task(inputs.cohort_params).select_candidates(inputs)
    speaker_ids = {*released.table["speaker_id"], *candidates["speaker_id"]}
    if is_class_summary(released.summary):
        speaker_ids.update(row["speaker_id"] for row in released.summary["left_out"])
    return not speaker_ids.isdisjoint(recordings.dropna(subset="decisions")["speaker_id"])


def _complete_format1_summary(
    summary: ClassSummary, table: pd.DataFrame, inputs: SplitInputs
) -> SplitSummary:
    """Return `summary` with the keys that format 1 did not store."""
    candidates = get_task(inputs.cohort_params).select_candidates(inputs)
    candidates = candidates[["speaker_id", "singer", "ever_patient"]]
    sessions = table.merge(candidates.drop_duplicates("speaker_id"), how="left")
    sessions = sessions.fillna({"singer": False, "ever_patient": False})
    sessions = sessions.astype({"singer": bool, "ever_patient": bool}).assign(recording_date=None)
    params = inputs.split_params
    return {
        **summary,
        "balance": params.balance,
        "folds": table["fold_0"].nunique(),
        "repeats": params.repeats,
        "members": describe_members(sessions),
        "pairs": describe_pairs(sessions) if params.balance == "matched" else None,
    }
