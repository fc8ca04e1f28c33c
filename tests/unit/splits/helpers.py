"""Synthetic metadata for the tests of splits."""

import numpy as np
import pandas as pd

from svdcurate.splits.assignment import assign_subsets
from svdcurate.splits.build import build_split
from tests.support.helpers import DEFAULT_PARAMS


def make_sessions(seed, speaker_count=80):
    """Return one to three sessions per speaker. Half are cases, who are ten years older."""
    rng = np.random.default_rng(seed)
    speakers = pd.DataFrame({"speaker_id": range(speaker_count)})
    speakers["label"] = np.arange(speaker_count) % 2
    speakers["sex"] = rng.choice(["female", "male"], speaker_count)
    speakers["age"] = rng.uniform(20, 55, speaker_count).round(2) + 10 * speakers["label"]
    session_counts = rng.integers(1, 4, speaker_count)
    sessions = speakers.loc[speakers.index.repeat(session_counts)].reset_index(drop=True)
    dates = pd.Timestamp("1998") + pd.to_timedelta(rng.integers(0, 900, len(sessions)), "D")
    sessions["recording_date"] = dates.strftime("%Y-%m-%d")
    return sessions.assign(
        session_id=1000 + sessions.index,
        session_index=sessions.groupby("speaker_id")["recording_date"].rank("first") - 1,
        left_out=pd.Series(None, sessions.index, dtype="str"),
        healthy=sessions["label"] == 0,
        ever_patient=sessions["label"] == 1,
        pathologies="",
        singer=False,
    )


def make_recordings(sessions, utterances=("a_n",)):
    """Return a recording of each of `utterances` for each of `sessions`."""
    return sessions[["session_id"]].merge(pd.DataFrame({"utterance": utterances}), how="cross")


def make_split_params(**overrides):
    """Return the default split params with `overrides`."""
    return DEFAULT_PARAMS.split.model_copy(update=overrides)


def assign_session_subsets(sessions, seed=0, released_assignments=()):
    """Assign subsets with one recording per session. Its default hash is the session id."""
    audio_hashes = sessions.get("audio_hash", sessions["session_id"].map(str))
    recordings = sessions.assign(audio_hash=audio_hashes)
    fractions = DEFAULT_PARAMS.split.shares
    return assign_subsets(
        sessions, sessions["session_id"], recordings, released_assignments, fractions, seed
    )


def build_session_split(sessions, recordings, params, seed=0, utterances=None):
    """Assign the speakers of `sessions` to subsets, and build their split."""
    speaker_subsets = assign_session_subsets(sessions, seed).table
    return build_split(sessions, recordings, speaker_subsets, params, seed, utterances)
