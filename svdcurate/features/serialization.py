"""Serialization of a measurement for the cache: a JSON header line, then binary data.

The binary data has each group's numeric values as float64, and its frames as float32. Column names
are omitted, because a group's fingerprint determines its columns and their order.
"""

import json
import struct
from collections.abc import Mapping

import numpy as np

from svdcurate.features.base import FeatureResult
from svdcurate.features.extractor import Measurement
from svdcurate.features.registry import get_feature_groups

_FRAME_DTYPE = "<f4"


def pack_measurement(measurement: Measurement, fingerprints: Mapping[str, str]) -> bytes:
    """Serialize `measurement`, with each group's result under its entry in `fingerprints`."""
    group_headers = {}
    serialized_bytes = bytearray()
    for name, (values, flags, frames) in measurement.results.items():
        numeric_columns = get_feature_groups()[name].numeric_columns
        text_values = {column: values[column] for column in values.keys() - numeric_columns}
        frames_shape = None if frames is None else frames.shape
        group_headers[fingerprints[name]] = (
            len(serialized_bytes),
            text_values,
            flags,
            frames_shape,
        )
        numeric_values = [values[column] for column in numeric_columns]
        serialized_bytes += struct.pack(f"<{len(numeric_values)}d", *numeric_values)
        if frames is not None:
            serialized_bytes += frames.astype(_FRAME_DTYPE).tobytes()
    interval = measurement.interval
    header = (group_headers, interval.values, interval.flags, measurement.decoding_flags)
    return json.dumps(header, separators=(",", ":")).encode() + b"\n" + serialized_bytes


def unpack_measurement(packed: bytes, fingerprints: Mapping[str, str]) -> Measurement:
    """Deserialize a measurement, with only the groups whose fingerprint is in `fingerprints`."""
    header, _, serialized_bytes = packed.partition(b"\n")
    group_headers, interval_values, interval_flags, decoding_flags = json.loads(header.decode())
    results = {}
    for name, fingerprint in fingerprints.items():
        if fingerprint not in group_headers:
            continue
        offset, values, flags, frames_shape = group_headers[fingerprint]
        numeric_columns = get_feature_groups()[name].numeric_columns
        number_format = f"<{len(numeric_columns)}d"
        numeric_values = struct.unpack_from(number_format, serialized_bytes, offset)
        values.update(zip(numeric_columns, numeric_values, strict=True))
        frames = None
        if frames_shape is not None:
            frames_offset = offset + struct.calcsize(number_format)
            frames = np.ndarray(frames_shape, _FRAME_DTYPE, serialized_bytes, frames_offset)
        results[name] = FeatureResult(values, tuple(flags), frames)
    interval = FeatureResult(interval_values, tuple(interval_flags))
    return Measurement(results, interval, tuple(decoding_flags))
