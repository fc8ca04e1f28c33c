"""The measurement error that a change is compared with, and its source."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from svdcurate.analysis.visits.data import VisitData
from svdcurate.analysis.visits.icc import compute_mdc95
from svdcurate.analysis.visits.measures import Scale
from svdcurate.analysis.visits.plain_table import TableSource, read_source_table
from svdcurate.analysis.visits.reliability import (
    MIN_HEALTHY_SPEAKERS,
    estimate_reliability,
    get_error_caveats,
)
from svdcurate.analysis.visits.table_measures import find_measure_name
from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.export import unescape_formulas
from svdcurate.io.tables.user_table import UserTable
from svdcurate.io.types import TableRow

logger = logging.getLogger(__name__)

_NUMERIC_COLUMNS = ["sem", "mdc95", "n_speakers", "n_takes", "take_sd"]
_CHOICES_BY_COLUMN = {
    "scale": ("linear", "log"),
    "between": ("visits", "takes"),
    "speakers": ("healthy", "patients", "mixed", "unknown"),
}
_OTHER_COLUMNS = ["measure", "utterance", "synthetic"]
_SPEAKER_DESCRIPTIONS = {
    "healthy": "healthy speakers",
    "patients": "patients",
    "mixed": "patients and healthy speakers",
}


@dataclass(frozen=True)
class MeasurementError:
    """The standard error of measurement of a visit's mean of `take_count` takes, on `scale`."""

    scale: Scale
    sem: float
    source: str  # such as "visits of healthy speakers"
    take_count: float = 1.0
    take_sd: float = 0.0  # between the takes of one visit

    def compute_sem(self, before_takes: pd.Series, after_takes: pd.Series) -> pd.Series:
        """Return the SEM of the difference between two visits with these numbers of takes.

        Fewer takes than `take_count` add to the error. More takes do not reduce it.
        """
        excess = (1 / before_takes + 1 / after_takes) / 2 - 1 / self.take_count
        return np.sqrt(self.sem**2 + self.take_sd**2 * excess.clip(lower=0))


@dataclass(frozen=True)
class ErrorEstimates:
    """The error of each measure that has one, and sentences on where it is from."""

    by_measure: dict[str, MeasurementError]
    notes: list[str]
    synthetic: bool = False


def estimate_healthy_errors(data: VisitData, paired_visits: pd.DataFrame) -> ErrorEstimates:
    """Return the errors of the measures that MIN_HEALTHY_SPEAKERS have in both `paired_visits`.

    `paired_visits` has two rows of `data.visits` per speaker, in the order of `data.visits`.
    """
    healthy_visits = paired_visits[paired_visits["healthy"].fillna(False)]
    table, _ = estimate_reliability(data, healthy_visits, "visits")
    errors = _build_errors(table[table["n_speakers"] >= MIN_HEALTHY_SPEAKERS])
    healthy_count = healthy_visits["speaker_id"].nunique()
    notes = []
    if errors:
        notes.append(f"The measurement error is from {healthy_count:,} healthy speakers' visits.")
    if healthy_count < MIN_HEALTHY_SPEAKERS:
        notes.append(
            "rci and reliable are null: the measurement error needs the values of "
            f"{MIN_HEALTHY_SPEAKERS} healthy speakers at both visits, and the data has "
            f"{healthy_count:,}. Mark healthy speakers in a column diagnosis, or run `svdcurate "
            "reliability -o FILE` on repeated visits of stable voices and pass --reliability FILE."
        )
    elif other_measures := [name for name in data.measures if name not in errors]:
        notes.append(
            f"rci and reliable are null for {format_list(other_measures)}: fewer than "
            f"{MIN_HEALTHY_SPEAKERS} healthy speakers have a value at both visits, or their values "
            "do not vary. Pass the measurement error with --reliability FILE."
        )
    return ErrorEstimates(errors, notes)


def read_errors(source: TableSource, data: VisitData) -> ErrorEstimates:
    """Return the errors of the measures of `data` from the reliability table `source`.

    The table needs `measure`, and `sem` or `mdc95`. Raise TableError if it is invalid, is for
    another utterance, or has none of the measures.
    """
    columns = dict.fromkeys([*_OTHER_COLUMNS, *_NUMERIC_COLUMNS, *_CHOICES_BY_COLUMN], ())
    user_table = read_source_table(source, columns)
    table = _parse_reliability_table(user_table)
    name_by_key = {normalize_column_name(name): name for name in data.measures}
    given_names = table["measure"]
    table["measure"] = (
        given_names.map(find_measure_name).map(normalize_column_name).map(name_by_key)
    )
    table = table.dropna(subset="measure")
    if table.empty:
        raise TableError(
            f"{user_table.name} has none of the measures {format_list(data.measures)}. Its column "
            f"measure has: {format_list(list(given_names))}."
        )
    with user_table.collect_errors():
        cause = "An earlier row has this measure. Keep one row per measure."
        user_table.reject_rows(table["measure"].duplicated(), "measure", cause)
        if data.utterance is not None and "utterance" in user_table.cells:
            is_other = table["utterance"].notna() & (table["utterance"] != data.utterance)
            cause = (
                f"The change is that of {data.utterance}. Pass one --utterance to both commands."
            )
            user_table.reject_rows(is_other, "utterance", cause)

    errors = _build_errors(table.fillna({"scale": "linear"}))
    notes = [f"The measurement error is from {user_table.name}.", *get_error_caveats(table)]
    unscaled_names = table.loc[table["scale"].isna(), "measure"]
    if skewed_names := [name for name in unscaled_names if data.measures[name].scale == "log"]:
        notes.append(
            f"It has no scale for {format_list(skewed_names)}, so sem is read in the measure's "
            "unit. If it is from `svdcurate reliability`, write log in a column scale."
        )
    if (min_speaker_count := table["n_speakers"][table["sem"] > 0].min()) < MIN_HEALTHY_SPEAKERS:
        notes.append(f"It is imprecise, because it is from only {min_speaker_count:g} speakers.")
    if other_measures := [name for name in data.measures if name not in errors]:
        notes.append(
            f"rci and reliable are null for {format_list(other_measures)}: {user_table.name} has "
            "no positive sem for them."
        )
    is_synthetic = table["synthetic"].str.casefold().isin(["true", "1", "wahr"]).any()
    return ErrorEstimates(errors, notes, bool(is_synthetic))


def _parse_reliability_table(table: UserTable) -> pd.DataFrame:
    """Return the typed columns of a reliability table, with nulls for those that it lacks."""
    table.require_columns("measure", "mdc95" if "mdc95" in table.cells else "sem")
    all_columns = [*_OTHER_COLUMNS, *_NUMERIC_COLUMNS, *_CHOICES_BY_COLUMN]
    cells = table.cells.reindex(columns=all_columns).astype("str")
    table = replace(table, cells=cells.dropna(subset="measure"))
    result = table.cells[_OTHER_COLUMNS].assign(measure=unescape_formulas(table.cells["measure"]))
    with table.collect_errors():
        for name in _NUMERIC_COLUMNS:
            result[name] = table.parse_numbers(name)
            is_invalid = (result[name] < 0) | np.isinf(result[name])
            table.reject_rows(is_invalid, name, "Write a non-negative number.")
        for name, choices in _CHOICES_BY_COLUMN.items():
            result[name] = table.parse_choices(name, dict(zip(choices, choices, strict=True)))
    result["sem"] = result["sem"].fillna(result["mdc95"] / compute_mdc95(1.0))
    return result.astype(dict.fromkeys(_CHOICES_BY_COLUMN, "str"))


def _build_errors(table: pd.DataFrame) -> dict[str, MeasurementError]:
    """Return the error in each row of the reliability `table` that has a positive `sem`."""
    rows = table[table["sem"] > 0].fillna({"n_takes": 1.0, "take_sd": 0.0})
    return {
        row["measure"]: MeasurementError(
            row["scale"], row["sem"], _describe_source(row), max(row["n_takes"], 1), row["take_sd"]
        )
        for row in rows.to_dict("records")
    }


def _describe_source(row: TableRow) -> str:
    if pd.isna(row["between"]):
        return "given"
    speakers = _SPEAKER_DESCRIPTIONS.get(row["speakers"], "speakers of unknown health")
    return f"{row['between']} of {speakers}"
