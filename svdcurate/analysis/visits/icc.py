"""ICC(A,1) and the measurement error of one measure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.special import fdtri

from svdcurate.models.intervals import TAIL_PROBABILITY, Float64Array

RELIABLE_CHANGE_THRESHOLD = 1.96
MIN_ICC_SPEAKERS = 3


@dataclass(frozen=True)
class Agreement:
    """The agreement between repeated measurements, on the scale of those measurements."""

    icc: float = np.nan
    icc_low: float = np.nan
    icc_high: float = np.nan
    sem: float = np.nan


def select_balanced_repeats(speaker_ids: pd.Series) -> pd.Index:
    """Return the index labels of the first k rows of each speaker who has k or more.

    k is the number of repeats, from 2, that gives the error the most degrees of freedom. The
    result is empty if no speaker has two rows.
    """
    groups = speaker_ids.groupby(speaker_ids, sort=False)
    sizes = groups.size().to_numpy()
    candidates = np.unique(sizes[sizes > 1])
    if not candidates.size:
        return speaker_ids.index[:0]
    speaker_counts = (sizes[:, None] >= candidates).sum(axis=0)
    degrees_of_freedom = (speaker_counts - 1) * (candidates - 1)
    repeat_count = candidates[np.argmax(degrees_of_freedom * (speaker_counts >= MIN_ICC_SPEAKERS))]
    is_selected = (groups.transform("size") >= repeat_count) & (groups.cumcount() < repeat_count)
    return speaker_ids.index[is_selected]


def select_balanced_visits(speaker_ids: pd.Series, label_ranks: pd.Series) -> pd.Index:
    """Return the index labels of k rows per speaker, which are the same k visits if possible.

    `label_ranks` has the chronological rank of each row's visit label, or NaN. The visits are the k
    most frequent. If most speakers lack them, as with dates, the result is that of
    `select_balanced_repeats`.
    """
    first_index = select_balanced_repeats(speaker_ids)
    rows = pd.DataFrame({"speaker": speaker_ids, "label": label_ranks})
    first_rows = rows.loc[first_index]
    positions = first_rows.groupby("speaker").cumcount()
    if first_rows["label"].groupby(positions).nunique(dropna=False).le(1).all():
        return first_index

    rows = rows.dropna().drop_duplicates()
    rows = rows[rows["speaker"].duplicated(keep=False)]
    label_counts = rows["label"].value_counts().sort_index()
    rows["frequency_rank"] = rows["label"].map(label_counts.rank(method="first", ascending=False))
    rows = rows.sort_values("frequency_rank")
    # A row remains if its speaker also has each more frequent visit.
    rows = rows[rows["frequency_rank"] == rows.groupby("speaker").cumcount() + 1]
    rows = rows.loc[select_balanced_repeats(rows["speaker"])]
    if rows["speaker"].nunique() < max(MIN_ICC_SPEAKERS, first_rows["speaker"].nunique() / 2):
        return first_index
    return rows.sort_values(["speaker", "label"]).index


def compute_agreement(values: Float64Array) -> Agreement:
    """Return ICC(A,1) with its 95% interval (McGraw and Wong 1996), and SEM = SD × √(1 − ICC).

    `values` has the shape (speakers, repeats), and no NaN. All results are NaN with fewer than
    MIN_ICC_SPEAKERS speakers, or if no speaker's repeats differ, as with a copied rating.
    """
    n, k = values.shape
    if n < MIN_ICC_SPEAKERS or np.allclose(values, values[:, :1], rtol=1e-12, atol=0):
        return Agreement()
    centered_values = values - values.mean()
    speaker_effects = centered_values.mean(axis=1, keepdims=True)
    repeat_effects = centered_values.mean(axis=0)
    residuals = centered_values - speaker_effects - repeat_effects
    speaker_ms = k * np.sum(speaker_effects**2) / (n - 1)
    repeat_ms = n * np.sum(repeat_effects**2) / (k - 1)
    error_ms = np.sum(residuals**2) / ((n - 1) * (k - 1))
    icc = (speaker_ms - error_ms) / (
        speaker_ms + (k - 1) * error_ms + k * (repeat_ms - error_ms) / n
    )

    # Satterthwaite's degrees of freedom, which are undefined if all speakers have the same values.
    repeat_term = k * icc * repeat_ms
    error_term = (n * (1 + (k - 1) * icc) - k * icc) * error_ms
    with np.errstate(invalid="ignore"):
        error_df = (repeat_term + error_term) ** 2 / (
            repeat_term**2 / (k - 1) + error_term**2 / ((n - 1) * (k - 1))
        )
        f_low = fdtri(n - 1, error_df, 1 - TAIL_PROBABILITY)
        f_high = fdtri(error_df, n - 1, 1 - TAIL_PROBABILITY)
        within_ms = k * repeat_ms + (k * n - k - n) * error_ms
        return Agreement(
            icc=icc,
            icc_low=n * (speaker_ms - f_low * error_ms) / (f_low * within_ms + n * speaker_ms),
            icc_high=n * (f_high * speaker_ms - error_ms) / (within_ms + n * f_high * speaker_ms),
            sem=values.std(ddof=1) * np.sqrt(1 - icc),
        )


def compute_mdc95[Value: (float, pd.Series)](sem: Value) -> Value:
    """Return the minimal detectable change at 95% confidence."""
    return RELIABLE_CHANGE_THRESHOLD * np.sqrt(2) * sem
