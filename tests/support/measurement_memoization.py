"""A memoized `measure_recording`, for tests that read the real sample in several file formats.

The workspace's cache is keyed by a file's bytes. This one is keyed by the decoded audio, so each
file is still decoded, and is measured again if any input of the measurement differs.
"""

import hashlib
import pickle
from unittest.mock import patch

from svdcurate.features import extractor
from svdcurate.features.extractor import measure_recording


def memoize_measurements(directory):
    """Return a context manager that stores the pipeline's measurements in `directory`."""

    def measure_memoized_recording(recording, settings, context):
        paired_recording = context.open_paired_recording and context.open_paired_recording()
        inputs = (
            _describe_audio(recording),
            _describe_audio(paired_recording),
            settings,
            vars(context) | {"open_paired_recording": None},
        )
        path = directory / hashlib.sha256(repr(inputs).encode()).hexdigest()
        if not path.exists():
            path.write_bytes(pickle.dumps(measure_recording(recording, settings, context)))
        return pickle.loads(path.read_bytes())

    return patch.object(extractor, "measure_recording", measure_memoized_recording)


def _describe_audio(audio):
    """Return the fields of the DecodedAudio `audio`, with a digest in place of its samples."""
    if audio is None:
        return None
    samples = audio.samples[:]
    return vars(audio) | {
        "samples": (samples.dtype, hashlib.sha256(samples.tobytes()).digest()),
        "paired_egg": _describe_audio(audio.paired_egg),
    }
