"""The reliability of each measure, between visits or between takes."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from svdcurate.analysis.visits.data import (
    VISIT_KEY,
    VisitData,
    describe_non_positive_values,
    format_omitted_speakers,
)
from svdcurate.analysis.visits.icc import (
    Agreement,
    compute_agreement,
    compute_mdc95,
    select_balanced_visits,
)
from svdcurate.analysis.visits.measures import Measure, apply_scale
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.types import TableRow
from svdcurate.models.intervals import Float64Array

type Between = Literal["visits", "takes"]
type SpeakerSelection = Literal["auto", "healthy", "all"]

MIN_HEALTHY_SPEAKERS = 20
_COLUMNS = [
    *("measure", "scale", "n_speakers", "icc", "icc_low", "icc_high", "sem", "mdc95"),
    *("mdc95_ratio", "between", "speakers", "n_repeats", "n_takes", "take_sd"),
]
_CAVEAT_BY_SOURCE = {
    "takes": "Takes of one visit vary less than visits do, so this error calls too many changes "
    "reliable.",
    "patients": "Patients' visits include real change, so this error calls too few changes "
    "reliable.",
    "unknown": "It is unknown whether the speakers were healthy. If their voices changed between "
    "the visits, this error calls too few changes reliable.",
}


@dataclass(frozen=True)
class ReliabilityResult:
    """The table of `svdcurate.reliability`, and the values that it was computed from."""

    data: VisitData
    between: Between
    table: pd.DataFrame
    repeats: dict[str, Float64Array]  # by measure and on its scale, shape (speakers, repeats)
    notes: list[str]  # sentences on the speakers who were used and omitted, and on the scales


def compute_reliability(
    data: VisitData, between: Between = "visits", speakers: SpeakerSelection = "auto"
) -> ReliabilityResult:
    """Return the reliability of each measure of `data`.

    With `speakers="auto"`, the reliability between visits is that of the healthy speakers if
    MIN_HEALTHY_SPEAKERS of them have two visits. Otherwise it is that of all speakers.
    """
    rows = data.visits if between == "visits" else _select_first_repeated_visits(data.takes)
    rows = rows[rows["speaker_id"].duplicated(keep=False)]
    repeated_speaker_count = rows["speaker_id"].nunique()
    healthy_rows = rows[rows["healthy"].fillna(False)]
    has_enough_healthy = healthy_rows["speaker_id"].nunique() >= MIN_HEALTHY_SPEAKERS
    if speakers == "healthy" or (speakers == "auto" and between == "visits" and has_enough_healthy):
        rows = healthy_rows
    table, repeats = estimate_reliability(data, rows, between)

    selected_count = rows["speaker_id"].nunique()
    omitted_counts = {
        f"without the utterance {data.utterance}": data.omitted_speaker_count,
        f"without repeated {between}": data.takes["speaker_id"].nunique() - repeated_speaker_count,
        "not known to be healthy": repeated_speaker_count - selected_count,
        f"with missing values or without all compared {between}": (
            selected_count - table["n_speakers"].max()
        ),
    }
    notes = [
        f"Reliability between {between} of {pluralize(table['n_speakers'].max(), 'speaker')}.",
        format_omitted_speakers(omitted_counts),
        *get_error_caveats(table),
        describe_non_positive_values(data),
    ]
    if log_measures := list(table.loc[table["scale"] == "log", "measure"]):
        notes.append(
            "On the log scale, sem and mdc95 are natural logarithms, and a value must be "
            f"multiplied or divided by mdc95_ratio to change reliably: {format_list(log_measures)}."
        )
    if null_measures := list(table.loc[table["icc"].isna(), "measure"]):
        notes.append(
            f"These measures have too few speakers, or do not vary between {between}: "
            f"{format_list(null_measures)}."
        )
    return ReliabilityResult(data, between, table, repeats, [note for note in notes if note])


def estimate_reliability(
    data: VisitData, rows: pd.DataFrame, between: Between
) -> tuple[pd.DataFrame, dict[str, Float64Array]]:
    """Return the reliability table of `rows`, and the repeats that each measure's row is from.

    `rows` is a subset of `data.visits` or `data.takes`, depending on `between`.
    """
    speaker_codes = pd.Series(pd.factorize(rows["speaker_id"])[0], rows.index)
    take_variances = _compute_take_variances(data) if between == "visits" else None
    # The takes of a speaker share one label, so they are selected by their order alone.
    mean_indices = rows.groupby("visit")["visit_index"].mean()
    label_ranks = rows["visit"].map(mean_indices.rank(method="first")).astype("float64")
    table_rows = []
    repeats = {}
    for name, measure in data.measures.items():
        values = apply_scale(rows[name], measure.scale)
        has_value = values.notna()
        index = select_balanced_visits(speaker_codes[has_value], label_ranks[has_value])
        speaker_count = speaker_codes[index].nunique()
        repeat_count = len(index) // max(speaker_count, 1)
        repeats[name] = values[index].to_numpy().reshape(speaker_count, repeat_count)
        table_row = _build_row(measure, repeats[name], rows.loc[index, "healthy"])
        if take_variances is not None and speaker_count:
            take_counts = data.take_counts.loc[index, name]
            table_row |= _summarize_takes(take_counts, take_variances.loc[index, name])
        table_rows.append(table_row)
    table = pd.DataFrame(table_rows, columns=_COLUMNS).assign(between=between)
    return data.label_table(table), repeats


def get_error_caveats(table: pd.DataFrame) -> list[str]:
    """Return the biases of the errors in the reliability `table`, by `between` and `speakers`."""
    rows = table[table["sem"].notna()]
    sources = (
        rows["speakers"].replace("mixed", "patients").mask(rows["between"] == "takes", "takes")
    )
    return [caveat for source, caveat in _CAVEAT_BY_SOURCE.items() if (sources == source).any()]


def _select_first_repeated_visits(takes: pd.DataFrame) -> pd.DataFrame:
    """Return the takes of each speaker's first visit that has several."""
    repeated_takes = takes[takes.duplicated(VISIT_KEY, keep=False)]
    first_indices = repeated_takes.groupby("speaker_id")["visit_index"].transform("min")
    return repeated_takes[repeated_takes["visit_index"] == first_indices]


def _compute_take_variances(data: VisitData) -> pd.DataFrame:
    """Return the variance between takes on each measure's scale, for each row of `data.visits`."""
    scaled_values = {
        name: apply_scale(data.takes[name], measure.scale)
        for name, measure in data.measures.items()
    }
    groups = data.takes.assign(**scaled_values).groupby(VISIT_KEY)
    return groups[list(data.measures)].var().reset_index(drop=True)


def _summarize_takes(take_counts: pd.Series, variances: pd.Series) -> TableRow:
    """Return the harmonic mean of the visits' `take_counts`, and the pooled SD between takes."""
    weights = (take_counts - 1).where(variances.notna(), 0)
    pooled_variance = (weights * variances).sum() / weights.sum() if weights.any() else np.nan
    return {"n_takes": round(1 / (1 / take_counts).mean(), 6), "take_sd": np.sqrt(pooled_variance)}


def _build_row(measure: Measure, repeats: Float64Array, is_healthy: pd.Series) -> TableRow:
    agreement = compute_agreement(repeats) if repeats.size else Agreement()
    mdc95 = compute_mdc95(agreement.sem)
    return asdict(agreement) | {
        "measure": measure.name,
        "scale": measure.scale,
        "n_speakers": repeats.shape[0],
        "mdc95": mdc95,
        "mdc95_ratio": np.exp(mdc95) if measure.scale == "log" else np.nan,
        "speakers": _describe_speakers(is_healthy),
        "n_repeats": repeats.shape[1],
        "n_takes": 1.0,
        "take_sd": np.nan,
    }


def _describe_speakers(is_healthy: pd.Series) -> str:
    """Return "healthy", "patients", "mixed", or "unknown" if a null hides which applies."""
    if not is_healthy.eq(False).any():
        return "healthy" if len(is_healthy) and is_healthy.notna().all() else "unknown"
    return "mixed" if is_healthy.any() else "patients"
