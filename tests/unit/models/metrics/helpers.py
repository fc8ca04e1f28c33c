"""Predictions of three classes for the tests of the metrics."""

import numpy as np
import pandas as pd

CLASS_NAMES = ["paralysis", "healthy", "laryngitis"]
SCORE_COLUMNS = [f"score_{name}" for name in CLASS_NAMES]


def make_class_predictions(seed, speaker_count):
    """Return calibrated probabilities: each speaker's label is drawn from their scores."""
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([1, 1, 1], speaker_count)
    labels = rng.multinomial(1, probabilities).argmax(axis=1)
    predictions = pd.DataFrame(probabilities, columns=SCORE_COLUMNS)
    return predictions.assign(speaker_id=range(speaker_count), repeat=0, label=labels)
