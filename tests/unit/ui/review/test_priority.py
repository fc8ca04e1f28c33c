"""The order of the review queue."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import svdcurate
from tests.support import clinic
from tests.support.fault_injection import check_faults_ranked_early, inject_review_faults
from tests.support.helpers import copy_measurement_cache, make_vowel, run_cli, run_stages
from tests.support.requirements import MIN_FAULT_RECALL
from tests.support.review import CURATION_STAGES


@pytest.mark.slow
def test_queue_is_independent_of_diagnoses(tmp_path):
    sessions = clinic.make_sessions(40)
    audio_directory = tmp_path / "audio"
    root = clinic.create_workspace(tmp_path / "ws", clinic.write_corpus(audio_directory, sessions))
    for index in range(4):
        clipped_samples = np.clip(make_vowel(90 + 60 * index), -0.3, 0.1 * index + 0.1)
        soundfile.write(audio_directory / f"500{index + 1}-a_n.wav", clipped_samples, 25_000)
    queues = []
    for shift in (0, 1):
        diagnoses = sessions[["AufnahmeTyp", "Pathologien"]].apply(np.roll, shift=shift)
        clinic.write_corpus(audio_directory, sessions.assign(**diagnoses))
        run_stages(root, *CURATION_STAGES)
        with svdcurate.review(root, browser=False) as review:
            queues.append(review.queue)
    assert len(queues[0]) >= 4
    pd.testing.assert_frame_equal(*queues)


def test_queue_ranks_injected_faults_in_first_tenth(shared, sample, tmp_path):
    root = tmp_path / "ws"
    faults = inject_review_faults(shared / "svd", tmp_path / "audio", held_out=True, seed=5)
    run_cli("init", root, "--source", tmp_path / "audio")
    run_cli("stage", "cure", cwd=copy_measurement_cache(sample, root))
    assert len(faults) == 30
    recall = sum(check_faults_ranked_early(root, faults)) / len(faults)
    assert recall >= MIN_FAULT_RECALL
