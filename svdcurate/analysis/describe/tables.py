"""The selection of speakers for the tables of `describe`, and the norm table."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from svdcurate.analysis.describe.by_visit import build_visit_table, select_visits
from svdcurate.analysis.describe.columns import DescribedColumns, assign_visit_means
from svdcurate.analysis.describe.comparison import (
    GROUP_COLUMN,
    RATING_COLUMN,
    Comparison,
    GroupComparison,
    RatingComparison,
    add_holm_p_values,
    build_comparison_table,
)
from svdcurate.analysis.describe.participants import build_participant_table
from svdcurate.analysis.visits.data import select_main_utterance
from svdcurate.curation.annotations import drop_duplicate_recordings, get_normative_mask
from svdcurate.curation.visit_columns import VISIT_COLUMNS, add_visit_columns
from svdcurate.io.tables.cells import normalize_cells
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS
from svdcurate.utterances import PHRASE

# The columns of the tables, or of their formatted form, that a class's column must not replace.
NON_GROUP_COLUMNS = (
    "characteristic",
    "corpus",
    "synthetic",
    "utterance",
    "measure",
    "effect",
    "p",
)
_MIN_SPEAKERS_FOR_RANGE = 20
_AGE_BANDS = {"18–39": (18, 40), "40–59": (40, 60), "60 and over": (60, np.inf)}
_ORDER_COLUMNS = ["repeat_session", "visit_index", "take_index", "session_id"]
# Older formats and single corpora lack some of these.
_METADATA_COLUMNS = [
    *("session_id", "speaker_id", "utterance", "sex", "age", "healthy", "pathologies_en", "site"),
    *(
        "corpus",
        "minor",
        "singer",
        "ever_patient",
        "repeat_session",
        "duplicate_of",
        *VISIT_COLUMNS,
    ),
]
_NORM_COLUMNS = ["utterance", "measure", "title", "sex", "age", "n", "median", "p2.5", "p97.5"]


def build_paper_tables(
    curated: pd.DataFrame,
    split: pd.DataFrame | None = None,
    utterances: Sequence[str] = (),
) -> dict[str, pd.DataFrame]:
    """Return the tables `participants`, `comparison`, `norms` and any `visits` for `curated`.

    With a cohort's `split`, its classes or its rating are described on `utterances`. Without it,
    all adult patients are compared with the healthy adults who are never patients. If `curated` is
    pooled, each corpus has its own rows, which the column `corpus` names. The takes of a visit are
    averaged, and each statistic counts a speaker once.
    """
    curated = add_visit_columns(curated)
    columns = DescribedColumns.from_table(curated)
    recordings = _select_recordings(curated, columns)
    utterances = utterances or [select_main_utterance(recordings["utterance"]), PHRASE]
    utterances = list(dict.fromkeys(utterances))
    if "ever_patient" not in recordings:  # format 1; this must see the rows of all utterances
        patient_ids = recordings.loc[recordings["healthy"].eq(False).fillna(False), "speaker_id"]
        recordings["ever_patient"] = recordings["speaker_id"].isin(patient_ids)
    recordings = assign_visit_means(recordings, utterances, columns)
    members, comparison = _select_members(recordings, split)
    tables = {
        "participants": _build_by_corpus(
            members, partial(build_participant_table, comparison=comparison, columns=columns)
        ),
        "comparison": _build_by_corpus(
            members,
            partial(
                build_comparison_table,
                utterances=utterances,
                columns=columns,
                comparison=comparison,
            ),
        ),
        "norms": _build_by_corpus(
            recordings[get_normative_mask(recordings)],
            partial(_build_norm_table, utterances=utterances, titles=columns.measures),
        ),
    }
    tables["comparison"] = add_holm_p_values(tables["comparison"], comparison.p_columns)
    if len(visits := select_visits(recordings, members)):
        tables["visits"] = _build_by_corpus(
            visits,
            partial(
                build_visit_table,
                utterances=utterances,
                columns=columns,
                group_names=comparison.group_names,
            ),
        )
    if curated["synthetic"].any():
        return {name: table.assign(synthetic=True) for name, table in tables.items()}
    return tables


def _select_recordings(curated: pd.DataFrame, columns: DescribedColumns) -> pd.DataFrame:
    """Return the metadata and the `columns` of the distinct recordings, first visits first."""
    numeric_columns = [*columns.measures, *columns.ratings]
    recordings = curated.filter([*_METADATA_COLUMNS, *numeric_columns, *columns.categories])
    recordings = drop_duplicate_recordings(recordings).sort_values(
        _ORDER_COLUMNS, ignore_index=True
    )
    recordings["age"] = np.floor(recordings["age"])  # releases store integer ages
    for name in columns.categories:
        recordings[name] = normalize_cells(recordings[name])
    return recordings.astype(dict.fromkeys(numeric_columns, "float64"))


def _select_members(
    recordings: pd.DataFrame, split: pd.DataFrame | None
) -> tuple[pd.DataFrame, Comparison]:
    """Return the `recordings` to describe, with their group and rating, and their comparison.

    The columns are GROUP_COLUMN and, for a rating, RATING_COLUMN.
    """
    if split is None:
        is_eligible = ~recordings["minor"] & ~recordings["singer"]
        if recordings["healthy"].isna().all():
            return recordings[is_eligible].assign(**{GROUP_COLUMN: 0}), GroupComparison(("all",))
        healthy = recordings[get_normative_mask(recordings)].assign(**{GROUP_COLUMN: 0})
        is_patient = recordings["healthy"].eq(False).fillna(False)
        patients = recordings[is_patient & is_eligible].assign(**{GROUP_COLUMN: 1})
        return pd.concat([healthy, patients]), GroupComparison(("healthy", "patients"))
    split = split.rename(columns={"label": GROUP_COLUMN, "rating": RATING_COLUMN})
    if RATING_COLUMN in split:
        members = recordings.merge(split[["session_id", RATING_COLUMN]])
        return members.assign(**{GROUP_COLUMN: 0}), RatingComparison()
    group_names = ["controls", "cases"]
    if "class_name" in split:
        class_names = split.groupby(GROUP_COLUMN)["class_name"].first()
        group_names = [
            f"class {name}" if name in NON_GROUP_COLUMNS else name for name in class_names
        ]
    return recordings.merge(split[["session_id", GROUP_COLUMN]]), GroupComparison(group_names)


def _build_by_corpus(
    recordings: pd.DataFrame, build_table: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """Return the table of `recordings`, or those of each corpus with a first column `corpus`."""
    if "corpus" not in recordings or recordings["corpus"].isna().all():
        return build_table(recordings)
    tables = {name: build_table(rows) for name, rows in recordings.groupby("corpus")}
    # An empty table has untyped columns, which would turn the numeric ones into objects.
    tables = {name: table for name, table in tables.items() if len(table)} or tables
    return pd.concat(tables, names=["corpus", None]).reset_index("corpus").reset_index(drop=True)


def _build_norm_table(
    healthy: pd.DataFrame, utterances: Sequence[str], titles: dict[str, str]
) -> pd.DataFrame:
    """Return the median and the 95% reference range by utterance, measure, sex and age band."""
    recordings = healthy[healthy["utterance"].isin(utterances)]
    recordings = recordings.drop_duplicates(["speaker_id", "utterance"])
    sexes = recordings["sex"].fillna("unknown")
    rows = []
    for (utterance, sex), group in recordings.groupby(["utterance", sexes]):
        speakers_by_band = {"all adults": group}
        for band, (min_age, max_age) in _AGE_BANDS.items():
            speakers_by_band[band] = group[group["age"].between(min_age, max_age, "left")]
        for measure, title in titles.items():
            for band, speakers in speakers_by_band.items():
                values = speakers[measure].dropna().to_numpy("float64")
                if len(values) < MIN_GROUP_SPEAKERS:
                    continue
                low, median, high = np.quantile(values, [0.025, 0.5, 0.975], method="hazen")
                if len(values) < _MIN_SPEAKERS_FOR_RANGE:
                    low = high = np.nan
                rows.append((utterance, measure, title, sex, band, len(values), median, low, high))
    return pd.DataFrame(rows, columns=_NORM_COLUMNS)
