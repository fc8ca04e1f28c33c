"""A small synthetic corpus with faulty recordings, for the tests of the review page."""

import numpy as np
import pandas as pd
import soundfile

from svdcurate.dsp.synthesis import generate_pulses, render_egg, render_vowel
from svdcurate.pipeline.init import init_workspace
from svdcurate.ui.review.blinding import compute_opaque_keys
from tests.support.helpers import edit_params, make_vowel, read_output_table, run_stages
from tests.support.in_process import use_in_process_pipeline

SAMPLE_RATE = 25_000
MARKUP = "<img src=x onerror=alert(1)>&amp;<b>"
CURATION_STAGES = ("fingerprint", "source", "index", "measure", "cure")


@use_in_process_pipeline()
def create_review_workspace(directory):
    """Create a private workspace in `directory`, run the curation stages, and return its root.

    The audio files and their directories are named after the diagnosis.
    """
    audio_directory = directory / "audio"
    metadata_path = directory / "visits.csv"
    _write_corpus(audio_directory, metadata_path)
    root = directory / "ws"
    init_workspace(root, source=str(audio_directory), metadata=metadata_path)
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
        params["split"].update(repeats=1, folds=3)
    run_stages(root, *CURATION_STAGES)
    return root


def get_keys_by_file(root):
    """Return the page's key of each recording, by the first word of its file name."""
    files = read_output_table(root, "index/recordings")["file"]
    names = [file.rpartition("/")[2].split()[0] for file in files]
    return dict(zip(names, compute_opaque_keys(files), strict=True))


def read_curated_table_by_file(root, name):
    """Read the table `name` in data/cured, indexed by file name without diagnosis and suffix."""
    files = read_output_table(root, "index/recordings")[["recording_id", "file"]]
    rows = read_output_table(root, f"cured/{name}").merge(files)
    return rows.set_index(rows["file"].str.extract(r"/(.*) \w+\.wav")[0])


def _write_corpus(audio_directory, metadata_path):
    pulses = generate_pulses(duration_s=1, f0_hz=205, jitter_pct=0.5, rng=np.random.default_rng(0))
    rows = []
    for index, (name, samples) in enumerate(_make_signals(pulses).items()):
        diagnosis = "laryngitis" if index % 2 else "healthy"
        path = audio_directory / diagnosis / f"{name} {diagnosis}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, SAMPLE_RATE)
        if name == "twins":
            egg_samples = render_egg(pulses, sample_rate=SAMPLE_RATE)
            soundfile.write(path.with_stem(f"{path.stem}-egg"), egg_samples, SAMPLE_RATE)
        if name == "unreadable":
            path.write_bytes(b"RIFF and nothing else")
        rows.append((path.name, f"s{index}", "a", "f", 40 + index % 3, diagnosis))
    columns = ["file", "speaker_id", "utterance", "sex", "age", "diagnosis"]
    pd.DataFrame(rows, columns=columns).to_csv(metadata_path, index=False)


def _make_signals(pulses):
    """Return the samples of twelve normal recordings and of the special cases, by name."""
    options = {"sample_rate": SAMPLE_RATE, "duration_s": 1.0}
    signals = {
        f"plain{index}": make_vowel(195 + 3 * index, seed=index, **options) for index in range(12)
    }
    high_pitched_onset = make_vowel(420, sample_rate=SAMPLE_RATE, duration_s=0.25)
    return signals | {
        MARKUP: np.clip(make_vowel(200, seed=20, **options), -0.1, 0.1),
        "squeak": np.concatenate([high_pitched_onset, make_vowel(210, seed=21, **options)]),
        "high": make_vowel(230, seed=22, **options),
        "man": make_vowel(100, seed=23, **options),
        "misnamed": make_vowel(215, seed=24, vowel="i", **options),
        # A voice file with a paired EGG file.
        "twins": render_vowel(
            pulses, sample_rate=SAMPLE_RATE, hnr_db=25, rng=np.random.default_rng(0)
        ),
        # An EGG signal without a paired voice file.
        "lonely": render_egg(pulses, sample_rate=SAMPLE_RATE)[:-100],
        "unreadable": np.zeros(SAMPLE_RATE),
    }
