"""A script that measures random edge-case signals with every kernel.

A test runs it with numba's bounds checking enabled. It prints the number of jitter values.
"""

import numpy as np
import pandas as pd

import svdcurate
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.io.tables.validation import validate_table

CASE_COUNT = 400
SAMPLE_RATES = [8_000, 10_000, 11_025, 50_000, 192_000]


def generate_noise(rng, sample_count):
    return rng.normal(size=sample_count)


def generate_sine(rng, sample_count):
    return np.sin(np.arange(sample_count) * 10 ** rng.uniform(-2.5, 0.5))


def generate_chirp(rng, sample_count):
    return np.sin(np.arange(sample_count) ** 2 / sample_count * rng.uniform(0, 0.5))


def generate_impulse_train(rng, sample_count):
    return (np.arange(sample_count) % rng.integers(2, 400) == 0).astype(float)


def generate_impulse(rng, sample_count):
    return np.arange(sample_count) == rng.choice([0, sample_count // 2, sample_count - 1])


def generate_random_walk(rng, sample_count):
    return np.cumsum(rng.normal(size=sample_count))


SIGNAL_GENERATORS = [
    generate_noise,
    generate_sine,
    generate_chirp,
    generate_impulse_train,
    generate_impulse,
    generate_random_walk,
]


def generate_samples(rng, sample_rate):
    """Return a short random signal, possibly with an extreme gain or a constant segment."""
    duration_s = rng.choice([0.1, 0.101, rng.uniform(0.1, 0.6)])
    sample_count = int(sample_rate * duration_s) + 1
    generate_signal = SIGNAL_GENERATORS[rng.integers(len(SIGNAL_GENERATORS))]
    samples = generate_signal(rng, sample_count) * 10.0 ** rng.choice([0, 0, -40, 30])
    segment_start = rng.integers(sample_count)
    segment_value = rng.choice([0, samples.max()])
    segment_length = rng.integers(sample_count) * rng.integers(2)  # 0 in half of the cases
    samples[segment_start : segment_start + segment_length] = segment_value
    return samples


def measure_random_case(rng):
    """Measure a random signal with a random sample rate and random options."""
    sample_rate = int(rng.choice(SAMPLE_RATES))
    samples = generate_samples(rng, sample_rate)
    floor_hz = int(rng.integers(20, 500))
    pitch_range = "auto" if rng.integers(2) else (floor_hz, int(rng.integers(floor_hz + 1, 4001)))
    is_steady = bool(rng.integers(2))
    return svdcurate.measure(
        samples, rate=sample_rate, pitch_range=pitch_range, steady=is_steady, features="all"
    )


def main():
    rng = np.random.default_rng(0)
    table = pd.concat([measure_random_case(rng) for _ in range(CASE_COUNT)], ignore_index=True)
    # In the pipeline, a single row that violates the schema would fail the complete batch.
    validate_table(table.assign(file=table.index.astype(str)), get_builtin_schema("measurements"))
    print(table["jitter_local_pct"].count())


if __name__ == "__main__":
    main()
