"""Frame sampling and k-means for the classifiers of MFCC frames.

They classify each frame, so a recording's score for a class is the fraction of its frames in it.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

lazy import numpy as np
lazy from scipy.sparse import csc_array

from svdcurate.errors import UsageError
from svdcurate.models.base import Array, Instances, RecordingTables, TrainingSet
from svdcurate.models.multiclass import count_classes
lazy from svdcurate.models.svm_arrays import fit_standardizer, standardize_features

_MAX_FRAMES_PER_CLASS = 20_000  # over 300 frames for each of 64 centres
_MIN_FRAMES_PER_CLUSTER = 4
_K_MEANS_ITERATIONS = 10
_K_MEANS_CACHE_SIZE = 256  # an entry is about 50 kB, and a cohort has 52 by default
_FRAMES_PER_BLOCK = 1024  # the product of a block with 64 centres fits in the CPU cache


def build_frame_instances(recordings: RecordingTables, utterances: Sequence[str]) -> Instances:
    """Return an instance per MFCC frame of the recordings of `utterances`."""
    if recordings.frames is None:
        raise UsageError(
            "This model needs MFCC frames too. Pass svdcurate.frames(paths), or the table in "
            "data/measured/frames.parquet, as `frames`."
        )
    table = recordings.table[recordings.table["utterance"].isin(utterances)]
    frames = table[["session_id", "audio_hash"]].merge(recordings.frames)
    coefficients = frames.filter(like="mfcc_")
    x = np.ascontiguousarray(coefficients.to_numpy("float32"))
    return Instances(x, frames["session_id"].to_numpy(), list(coefficients.columns))


def sample_class_frames(
    training_set: TrainingSet, coefficient_count: int, rng: np.random.Generator
) -> tuple[dict[str, Array], list[Array]]:
    """Return a standardizer, and random standardized frames of each class."""
    class_frames = []
    for label in range(count_classes(training_set.y)):
        rows = rng.permutation(np.flatnonzero(training_set.y == label))[:_MAX_FRAMES_PER_CLASS]
        class_frames.append(training_set.x[rows, :coefficient_count])
    standardizer = fit_standardizer(np.concatenate(class_frames))
    return standardizer, [standardize_features(standardizer, frames) for frames in class_frames]


def standardize_frames(arrays: dict[str, Array], x: Array) -> Array:
    """Standardize the leading coefficients of `x` that the model's `arrays` were fitted on."""
    return standardize_features(arrays, x[:, : len(arrays["mean"])])


def split_frames_into_blocks(frames: Array) -> list[Array]:
    """Split `frames` into consecutive blocks of at most _FRAMES_PER_BLOCK rows."""
    return np.array_split(frames, len(frames) // _FRAMES_PER_BLOCK + 1)


def append_ones_column(*matrices: Array) -> Array:
    """Concatenate `matrices` and a column of ones, which adds a bias or counts rows in products."""
    return np.hstack([*matrices, np.ones_like(matrices[0][:, :1])])


def sum_rows_by_cluster(x: Array, cluster_labels: Array, cluster_count: int) -> Array:
    """Return the sum of each cluster's rows of `x`, with shape (cluster_count, n_columns)."""
    ones = np.ones(len(x), x.dtype)
    column_pointers = np.arange(len(x) + 1)
    membership = csc_array((ones, cluster_labels, column_pointers), shape=(cluster_count, len(x)))
    return membership @ x


def fit_k_means(x: Array, max_clusters: int) -> tuple[Array, Array]:
    """Return the cluster centres, and the cluster label of each row of `x`.

    Recent results are cached, because the GMM and the SVM cluster the same frames.
    """
    digest = hashlib.sha256(np.ascontiguousarray(x).data).digest()
    cache_entry = _get_cache_entry(digest, x.shape, max_clusters)
    if not cache_entry:
        cache_entry[:] = _run_lloyd_iterations(x, max_clusters)
    centres, cluster_labels = cache_entry
    return centres.copy(), cluster_labels.copy()


@lru_cache(_K_MEANS_CACHE_SIZE)
def _get_cache_entry(digest: bytes, shape: tuple[int, ...], max_clusters: int) -> list[Array]:
    """Return the mutable cache entry for a clustering, which is empty until the caller fills it.

    The key is a digest, because `lru_cache` would keep the frames themselves in memory.
    """
    return []


def _run_lloyd_iterations(x: Array, max_clusters: int) -> tuple[Array, Array]:
    """Run Lloyd's algorithm, with the first rows of `x` as the initial centres."""
    cluster_count = max(min(max_clusters, len(x) // _MIN_FRAMES_PER_CLUSTER), 1)
    centres = x[:cluster_count]
    x_with_ones = append_ones_column(x)
    blocks = split_frames_into_blocks(x_with_ones)
    for _ in range(_K_MEANS_ITERATIONS):
        # The nearest centre c maximizes x·c - |c|² / 2.
        coefficients = np.vstack([centres.T, -(centres**2).sum(axis=1) / 2])
        cluster_labels = np.concatenate([(block @ coefficients).argmax(axis=1) for block in blocks])
        sums, sizes = np.hsplit(
            sum_rows_by_cluster(x_with_ones, cluster_labels, len(centres)), [-1]
        )
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
    return centres, cluster_labels.astype(np.min_scalar_type(len(centres)))
