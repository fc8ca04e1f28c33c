"""Hashes of the content of a model's inputs."""

import hashlib

import numpy as np
import pandas as pd

from svdcurate.io.tables.parquet import compute_content_hash

_FRAME_HASH_LENGTH = 16


def compute_frame_hashes(frames: pd.DataFrame) -> dict[str, str]:
    """Return a hash of each recording's rows in the table `frames`, by `audio_hash`."""
    coefficients = frames.filter(like="mfcc_")
    header = " ".join(coefficients.columns).encode()
    values = coefficients.to_numpy("<f4")
    hashes = {}
    for audio_hash, row_indices in frames.groupby("audio_hash").indices.items():
        digest = hashlib.sha256(header + values[row_indices].tobytes())
        hashes[str(audio_hash)] = digest.hexdigest()[:_FRAME_HASH_LENGTH]
    return hashes


def compute_table_hash(table: pd.DataFrame) -> str:
    """Return the content hash of `table`, which may have a column `embedding` of arrays or None."""
    if "embedding" in table:
        digests = [
            "" if embedding is None else hashlib.sha256(np.asarray(embedding).tobytes()).hexdigest()
            for embedding in table["embedding"]
        ]
        table = table.assign(embedding=digests)
    return compute_content_hash(table)
