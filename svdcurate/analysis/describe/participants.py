"""The table of `describe` with the speakers' characteristics."""

import pandas as pd

from svdcurate.analysis.describe.columns import DescribedColumns
from svdcurate.analysis.describe.comparison import (
    GROUP_COLUMN,
    RATING_COLUMN,
    Comparison,
    RatingComparison,
)
from svdcurate.corpora.labels import split_labels
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

_MAX_DIAGNOSES = 8
_SEX_BY_ROW_NAME = {"Women": "female", "Men": "male"}


def build_participant_table(
    members: pd.DataFrame, comparison: Comparison, columns: DescribedColumns
) -> pd.DataFrame:
    """Return the speakers' characteristics, with a column per group of `comparison`."""
    speakers = members.drop_duplicates(["speaker_id", GROUP_COLUMN])
    diagnoses = speakers["pathologies_en"].map(split_labels).map(sorted).explode().dropna()
    frequent_diagnoses = [
        str(name) for name, count in diagnoses.value_counts().items() if count >= MIN_GROUP_SPEAKERS
    ]
    cells_by_group = {}
    for label, name in enumerate(comparison.group_names):
        group = speakers[speakers[GROUP_COLUMN] == label]
        cells = _summarize_group(group, speakers, frequent_diagnoses[:_MAX_DIAGNOSES])
        if isinstance(comparison, RatingComparison):
            cells |= _summarize_values("Rating", group[RATING_COLUMN])
        cells_by_group[name] = cells | _summarize_user_columns(group, speakers, columns)
    table = pd.DataFrame(cells_by_group)
    table = table[table.ne("").any(axis=1)]
    return table.rename_axis("characteristic").reset_index()


def _summarize_group(
    group: pd.DataFrame, all_speakers: pd.DataFrame, diagnoses: list[str]
) -> dict[str, str]:
    """Return the cells of `group` in the participant table. `all_speakers` determines the rows."""
    cells = {"Speakers, n": str(len(group))}
    for row_name, sex in _SEX_BY_ROW_NAME.items():
        cells[f"{row_name}, n (%)"] = _format_count_and_percentage(group["sex"] == sex)
    if all_speakers["sex"].isna().any():
        cells["Sex unknown, n (%)"] = _format_count_and_percentage(group["sex"].isna())

    cells |= _summarize_values("Age in years", group["age"].dropna())
    if all_speakers["age"].isna().any():
        cells["Age unknown, n (%)"] = _format_count_and_percentage(group["age"].isna())

    speaker_diagnoses = group["pathologies_en"].map(split_labels)
    for diagnosis in diagnoses:
        has_diagnosis = speaker_diagnoses.map({diagnosis}.issubset)
        cells[f"Diagnosis: {diagnosis}, n (%)"] = _format_count_and_percentage(has_diagnosis)
    if "site" in all_speakers:
        for site in sorted(all_speakers["site"].dropna().unique()):
            cells[f"Site: {site}, n (%)"] = _format_count_and_percentage(group["site"] == site)
    return cells


def _summarize_user_columns(
    group: pd.DataFrame, all_speakers: pd.DataFrame, columns: DescribedColumns
) -> dict[str, str]:
    """Return the cells of `group` for each of the user's `columns` that `all_speakers` has."""
    cells: dict[str, str] = {}
    for name in (*columns.ratings, *columns.categories):
        all_values = all_speakers[name]
        if all_values.isna().all():
            continue
        if name in columns.ratings:
            cells |= _summarize_values(name, group[name].dropna())
        else:
            for category in sorted(all_values.dropna().unique()):
                is_member = group[name] == category
                cells[f"{name}: {category}, n (%)"] = _format_count_and_percentage(is_member)
        if all_values.isna().any():
            cells[f"{name} unknown, n (%)"] = _format_count_and_percentage(group[name].isna())
    return cells


def _summarize_values(title: str, values: pd.Series) -> dict[str, str]:
    """Return the cells with the median and the mean of `values`, empty if there are too few."""
    row_names = [f"{title}, median (IQR)", f"{title}, mean (SD)"]
    if len(values) < MIN_GROUP_SPEAKERS:
        return dict.fromkeys(row_names, "")
    q1, median, q3 = values.quantile([0.25, 0.5, 0.75]).round(2)
    cells = [f"{median:g} ({q1:g}–{q3:g})", f"{values.mean():.1f} ({values.std():.1f})"]
    return dict(zip(row_names, cells, strict=True))


def _format_count_and_percentage(mask: pd.Series) -> str:
    if mask.empty:
        return ""
    return f"{mask.sum()} ({100 * mask.mean():.0f}%)"
