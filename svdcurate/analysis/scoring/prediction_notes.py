"""The column `notes` of `predict`: how a recording differs from a model's training data."""

import pandas as pd

from svdcurate.analysis.check.comparability import LOW_SAMPLE_RATE_NOTE, POOLED_LIMITS_PREFIX
from svdcurate.analysis.check.verdicts import CheckResult
from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.registry import get_feature_columns
from svdcurate.io.types import TableRow
from svdcurate.models.stored_model import Model

# These notes of `check` concern only the screening limits, and do not apply to a model.
_SCREENING_NOTE_PREFIXES = (POOLED_LIMITS_PREFIX, LOW_SAMPLE_RATE_NOTE)


def build_notes(
    table: pd.DataFrame, cohort: ReleasedCohort, model: Model, check_result: CheckResult
) -> pd.Series:
    """Return notes on how each row of `table` differs from the training data in `cohort`."""
    missing_groups = _find_missing_feature_groups(table, model, check_result)
    min_sample_rate = cohort.recordings["sample_rate_hz"].min()
    sample_rates = table.reindex(columns=["sample_rate_hz"])["sample_rate_hz"].astype("float64")
    is_undersampled = has_flag(table, QualityFlag.LOW_SAMPLE_RATE)
    is_undersampled &= sample_rates < min_sample_rate
    rows = table.assign(sample_rate_hz=sample_rates).to_dict("records")
    notes = []
    for row, row_is_undersampled, row_missing_groups in zip(
        rows, is_undersampled, missing_groups, strict=True
    ):
        deviations = []
        if row_is_undersampled:
            deviations.append(
                f"sampled at {row['sample_rate_hz'] / 1000:g} kHz, "
                f"not {min_sample_rate / 1000:g} kHz or more"
            )
        if row["status"] == "flagged":
            deviations.append(row["reasons"])
        notes.append(_format_row_notes(row, deviations, row_missing_groups))
    return pd.Series(notes, table.index, "str")


def _find_missing_feature_groups(
    table: pd.DataFrame, model: Model, check_result: CheckResult
) -> pd.Series:
    """Return, per feature table row, the comma-separated input groups of `model` without values."""
    is_table_row = ~table.index.isin(list(check_result.entries))
    missing_groups = pd.Series("", table.index, "str")
    for group in model.estimator.feature_groups or ():
        is_empty = table.reindex(columns=list(get_feature_columns([group]))).isna().all(axis=1)
        missing_groups[is_empty & is_table_row] += f", {group}"
    return missing_groups.str.removeprefix(", ")


def _format_row_notes(row: TableRow, deviations: list[str], missing_groups: str) -> str:
    notes = []
    if deviations:
        notes.append("outside what the model saw: " + "; ".join(deviations))
    if missing_groups:
        notes.append(f"scored without {missing_groups}, which `measure --features all` gives")
    if pd.isna(row["vowel"]):
        notes.append(f"heard as {row['utterance']}")
    for note in row["notes"].split("; "):
        if note and not note.startswith(_SCREENING_NOTE_PREFIXES):
            notes.append(note)
    if pd.notna(released_id := row.get("released_as")):
        notes.append(f"it is the release's {released_id}, so the model may have been trained on it")
    return "; ".join(notes)
