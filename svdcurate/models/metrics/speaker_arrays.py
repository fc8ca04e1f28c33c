"""Conversion of a table of class predictions to arrays indexed by repeat and speaker."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.models.intervals import Float64Array


def pivot_by_speaker(
    predictions: pd.DataFrame, columns: Sequence[str]
) -> tuple[NDArray[np.int64], Float64Array]:
    """Return the speakers' labels, and `columns` with shape (n_repeats, n_speakers, n_columns).

    Speakers are sorted by id. A speaker with two labels counts once for each.
    """
    speaker_codes = pd.factorize(predictions["speaker_id"], sort=True)[0]
    labels = predictions["label"].to_numpy("int64")
    label_count = labels.max(initial=0) + 1
    keys, speaker_indices = np.unique(label_count * speaker_codes + labels, return_inverse=True)
    repeat_indices, repeats = pd.factorize(predictions["repeat"], sort=True)
    values = np.full((len(repeats), len(keys), len(columns)), np.nan)
    values[repeat_indices, speaker_indices] = predictions[list(columns)].to_numpy("float64")
    return keys % label_count, values
