"""A released private workspace with a cohort of each task."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from svdcurate.pipeline.init import init_workspace
from tests.support import clinic
from tests.support.helpers import build_directory_once, edit_params, make_vowel
from tests.support.in_process import use_in_process_pipeline

CLASS_NAMES = ["healthy", "paralysis", "laryngitis"]  # not in alphabetical order
_SPEAKERS_PER_CLASS = 24


def write_rated_corpus(directory):
    """Write visits.csv, and an /a/ per speaker whose noise increases with `grade` and the class.

    The classes have the same distribution of sex, age and site.
    """
    directory.mkdir()
    rng = np.random.default_rng(0)
    rows = []
    for index in range(_SPEAKERS_PER_CLASS * len(CLASS_NAMES)):
        set_index, label = divmod(index, len(CLASS_NAMES))
        grade = round(label + rng.uniform(0, 0.6), 2)
        sex, f0_hz = (("female", 210), ("male", 120))[set_index % 2]
        samples = make_vowel(
            f0_hz * rng.uniform(0.9, 1.1),
            sample_rate=clinic.SAMPLE_RATE,
            duration_s=0.4,
            seed=index,
            jitter_pct=0.3 * 2**grade,
            hnr_db=30 - 6 * grade,
        )
        soundfile.write(directory / f"v{index}.wav", samples, clinic.SAMPLE_RATE)
        rows.append(
            {
                "file": f"v{index}.wav",
                "speaker_id": f"P{index:03}",
                "utterance": "a",
                "diagnosis": CLASS_NAMES[label],
                "sex": sex,
                "age": 30 + 20 * (set_index // 2 % 2) + rng.integers(3),
                "site": ("north", "south")[set_index // 4 % 2],
                "date": f"2019-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}",
                "grade": grade,
            }
        )
    pd.DataFrame(rows).to_csv(directory / "visits.csv", index=False)
    return directory


@pytest.fixture(scope="session")
def task_workspace(tmp_path_factory):
    """Return a read-only workspace that has run, with an uncommitted release in releases/1.0.0.

    Its cohorts are `pathological` (binary), `diagnosis` (CLASS_NAMES) and `severity` (the rating
    `grade`). Its models are `blind` and `reference`, and its audio is in the sibling `audio`.
    """

    @use_in_process_pipeline()
    def build_workspace(directory):
        root = directory / "ws"
        init_workspace(root, source=str(write_rated_corpus(directory / "audio")), metadata=None)
        cohorts = {
            "pathological": {},
            "diagnosis": {"classes": {name: [name] for name in CLASS_NAMES}},
            "severity": {"rating": "grade"},
        }
        with edit_params(root) as params:
            params["source"]["columns"] = ["grade"]
            params["cohorts"].update(cohorts)
            params["run"].update(cohorts=list(cohorts), models=["blind", "reference"])
            params["split"].update(repeats=1, folds=3)
        clinic.create_local_release(root)

    return build_directory_once(tmp_path_factory, "tasks", build_workspace) / "ws"
