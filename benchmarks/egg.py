"""Refit the EGG classifier, and count its detections among speakers that it was not fitted on."""

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import find_sample_directory, print_table
from benchmarks.egg_recordings import (
    augment_egg,
    iter_real_recordings,
    iter_synthetic_signals,
    shift_pitch,
    simulate_microphone,
)
from svdcurate.dsp.egg.classifier import compute_egg_features
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.groups.screen import LIKELY_EGG_LOG_ODDS

_MIN_SHIFTED_DURATION_S = 0.15
_HIGH_F0_HZ = 620
_COLUMNS = ["kind", "name", "session", "is_egg", "is_held_out", "features"]


def extract_features(signal):
    """Return the classifier's input vector for `signal`."""
    analysis = SignalAnalysis(signal, None)
    return compute_egg_features(analysis.narrowband, analysis.first_pass)


def shift_f0(signal, target_hz):
    """Return a list with `signal` resampled to `target_hz`; empty if voiceless or too short."""
    pitch_range = SignalAnalysis(signal, None).estimated_pitch_range
    if pitch_range is None:
        return []
    if signal.duration_s * pitch_range.median_hz / target_hz < _MIN_SHIFTED_DURATION_S:
        return []
    return [shift_pitch(signal, target_hz / pitch_range.median_hz)]


def augment_recording(kind, is_egg, signal, rng):
    """Return augmented copies of `signal`. Voices that resemble an EGG get the most copies."""
    if is_egg:
        copies = [augment_egg(signal, rng) for _ in range(8)]
        return copies + shift_f0(signal, rng.uniform(300, 550))
    if "speech" in kind:
        return [simulate_microphone(signal, rng)]
    is_close_vowel = "/i/" in kind
    microphone_count = 3 if is_close_vowel else 1
    if not kind.startswith("SVD"):
        microphone_count += 1
    copies = [simulate_microphone(signal, rng) for _ in range(microphone_count)]
    shift_count = 3 if is_close_vowel else rng.binomial(1, 0.25)
    for target_hz in np.exp(rng.uniform(np.log(280), np.log(1000), shift_count)):
        for shifted_signal in shift_f0(signal, target_hz):
            copies.append(
                shifted_signal if rng.random() < 0.5 else simulate_microphone(shifted_signal, rng)
            )
    return copies


def build_dataset(sample_directory):
    """Return a row per signal. `kind` is null for the signals that serve only for training."""
    rng = np.random.default_rng(0)
    rows = []
    for kind, name, is_egg, is_held_out, signal in iter_real_recordings(sample_directory):
        copies = augment_recording(kind, is_egg, signal, rng)
        session = name.split("-")[0]
        metadata = (name, session, is_egg, is_held_out)
        rows.append((kind, *metadata, extract_features(signal)))
        rows += [(None, *metadata, extract_features(copy)) for copy in copies]
        if "/i/" in kind and not is_egg:
            shifted_kind = f"/i/, /u/ resampled to {_HIGH_F0_HZ} Hz"
            for shifted_signal in shift_f0(signal, _HIGH_F0_HZ):
                rows.append((shifted_kind, *metadata, extract_features(shifted_signal)))
    for index, (is_egg, signal) in enumerate(iter_synthetic_signals(np.random.default_rng(1))):
        rows.append((None, "", f"synthetic {index}", is_egg, False, extract_features(signal)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def create_classifier():
    """Return an unfitted pipeline of a scaler and a network with one hidden layer."""
    network = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=3, max_iter=2000, random_state=0)
    return make_pipeline(StandardScaler(), network)


def format_weights(classifier):
    """Return the source of dsp/egg/weights.py, with the scaler folded into the first layer."""
    scaler = classifier[0]
    network = classifier[1]
    weights = network.coefs_[0] / scaler.scale_[:, None]
    arrays = {
        "WEIGHTS": weights,
        "BIASES": network.intercepts_[0] - scaler.mean_ @ weights,
        "OUTPUT_WEIGHTS": network.coefs_[1][:, 0],
        "OUTPUT_BIAS": network.intercepts_[1][0],
    }
    return "".join(f"{name} = {array.round(3).tolist()}\n" for name, array in arrays.items())


def print_counts(title, dataset, probabilities):
    """Print how many signals of each kind in `dataset` are flagged as an EGG."""
    is_flagged = logit(probabilities[:, 1]) > LIKELY_EGG_LOG_ODDS
    counts = dataset.assign(flagged=is_flagged).groupby("kind")["flagged"].agg(["size", "sum"])
    print_table(title, ("Signal", "Recordings", "Flagged"), counts.itertuples())


def main():
    """Print the held-out and cross-validated counts, and the weights fitted on all signals."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    dataset = build_dataset(sample_directory)
    features = np.stack(dataset["features"])
    is_egg = dataset["is_egg"]
    is_held_out = dataset["is_held_out"]

    classifier = create_classifier().fit(features[~is_held_out], is_egg[~is_held_out])
    probabilities = classifier.predict_proba(features[is_held_out])
    print_counts("Held-out speakers", dataset[is_held_out], probabilities)

    probabilities = cross_val_predict(
        create_classifier(),
        features,
        is_egg,
        groups=dataset["session"],
        cv=GroupKFold(8),
        method="predict_proba",
    )
    print_counts("Cross-validated by session", dataset, probabilities)

    print("\nFitted on all signals, for dsp/egg/weights.py:")
    print(format_weights(create_classifier().fit(features, is_egg)))
