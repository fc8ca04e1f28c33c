"""Properties of the splits of several classes and of pooled corpora."""

import numpy as np
import pandas as pd
import pytest

from svdcurate.splits.assignment import find_person_ids
from svdcurate.splits.build import build_split
from svdcurate.splits.descriptions import describe_cohort_split
from svdcurate.splits.ratings import build_rating_split
from svdcurate.workspace.params import CohortParams
from tests.unit.splits.helpers import (
    assign_session_subsets,
    make_recordings,
    make_sessions,
    make_split_params,
)

CLASS_NAMES = ["healthy", "paralysis", "lesion"]
ALL_UTTERANCES = ("a_l", "a_n", "a_h", "phrase")


def make_pooled_sessions(seed, class_count):
    """Return two corpora with different class ratios, in which 20 recordings occur twice."""
    rng = np.random.default_rng(seed)
    sessions = make_sessions(seed, 150)
    speaker_indices = sessions["speaker_id"]
    is_north = speaker_indices < 90
    labels = (speaker_indices % (class_count + is_north)).clip(upper=class_count - 1)
    corpora = pd.Series(np.where(is_north, "north", "south"))
    sessions = sessions.assign(
        corpus=corpora,
        label=labels,
        healthy=labels == 0,
        ever_patient=labels > 0,
        age=(30 + sessions["age"] / 5).round(),
        speaker_id=corpora + ":" + speaker_indices.astype(str),
        session_id=corpora + ":" + sessions["session_id"].astype(str),
        audio_hash=sessions["session_id"].astype(str),
    )
    copies, originals = rng.choice(len(sessions), (2, 20), replace=False)
    sessions.loc[copies, "audio_hash"] = sessions.loc[originals, "audio_hash"].to_numpy()
    return sessions


def assign_person_subsets(sessions, seed=0):
    subsets = assign_session_subsets(sessions, seed).table
    person_ids = find_person_ids(subsets["speaker_id"], sessions)
    return subsets.assign(person_id=subsets["speaker_id"].map(person_ids))


def assert_no_leak(table, sessions):
    """Assert that the speakers of each recording have one subset, fold and corpus."""
    speakers = table.merge(sessions[["session_id", "corpus"]]).drop(columns="session_id")
    rows = speakers.merge(sessions[["speaker_id", "audio_hash"]])
    columns = ["split", "corpus", *table.filter(like="fold_")]
    for key in ("speaker_id", "audio_hash"):
        assert (rows.groupby(key)[columns].nunique() == 1).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("class_names", [[], CLASS_NAMES])
@pytest.mark.parametrize(("seed", "balance"), [(0, "matched"), (1, "count"), (2, "none")])
def test_build_split_balances_within_corpora_without_leaks(seed, balance, class_names):
    sessions = make_pooled_sessions(seed, len(class_names) or 2)
    subsets = assign_person_subsets(sessions, seed)
    params = make_split_params(balance=balance, sessions="all")

    split = build_split(
        sessions, make_recordings(sessions), subsets, params, seed, [["a_n"]], class_names
    )

    assert_no_leak(split.table, sessions)
    speakers = split.table.merge(sessions[["session_id", "corpus"]]).drop_duplicates("speaker_id")
    columns = ["corpus", "sex", "split", *speakers.filter(like="fold_")]
    assert (speakers.groupby("pair_id")[columns].nunique() == 1).all(axis=None)
    counts = pd.crosstab(speakers["corpus"], speakers["label"])
    assert (counts.nunique(axis=1) == 1).all() == (balance != "none")
    fold_sizes = pd.crosstab([speakers["corpus"], speakers["label"]], speakers["fold_0"])
    assert np.ptp(fold_sizes.to_numpy(), axis=1).max() <= 1
    for label, name in enumerate(class_names or ["controls", "cases"]):
        assert split.summary["corpora"]["south"][name]["speakers"] == counts.loc["south", label]
    assert f"{counts.loc['north'].sum()} from north" in describe_cohort_split(split.summary)


def test_build_rating_split_has_no_leak_across_corpora():
    sessions = make_pooled_sessions(0, 2)
    recordings = make_recordings(sessions).assign(rating=sessions["age"])
    cohort = CohortParams(rating="grade")
    subsets = assign_person_subsets(sessions)

    split = build_rating_split(sessions, recordings, subsets, cohort, make_split_params(), 0)

    assert_no_leak(split.table, sessions)
    assert sum(split.summary["speakers_by_corpus"].values()) == len(split.table)


def test_build_split_selects_utterances_that_a_small_corpus_shares():
    sessions = make_sessions(0, 200).assign(corpus="north")
    sessions.loc[sessions["speaker_id"] < 10, "corpus"] = "south"
    is_south = sessions["corpus"] == "south"
    recordings = pd.concat(
        [make_recordings(sessions[~is_south], ALL_UTTERANCES), make_recordings(sessions[is_south])]
    )
    arguments = (sessions, recordings, assign_session_subsets(sessions).table)
    params = make_split_params(balance="none")

    summary = build_split(*arguments, params, 0).summary
    phrase_summary = build_split(*arguments, params, 0, [["phrase"]]).summary

    assert (summary["utterances"], summary["frame_utterance"]) == (["a_n"], "a_n")
    assert phrase_summary["skipped"].endswith("phrase is missing from south")


def test_build_split_describes_matched_sets():
    sessions = make_sessions(0, 60).drop_duplicates("speaker_id").assign(sex="male", age=40.0)
    sessions = sessions.assign(label=sessions["speaker_id"] % 3, ever_patient=False)
    subsets = sessions[["speaker_id"]].assign(split="train")

    split = build_split(
        sessions, make_recordings(sessions), subsets, make_split_params(), 0, None, CLASS_NAMES
    )

    assert list(split.table["class_name"]) == CLASS_NAMES * 20
    description = describe_cohort_split(split.summary)
    assert description.startswith("60 speakers (20 in healthy, 20 in paralysis and 20 in lesion)")
    assert "matched in 20 sets, each of one sex, at most 0 years apart" in description


def test_build_split_reports_class_sizes_if_a_class_is_empty():
    sessions = make_sessions(0, 20)
    subsets = assign_session_subsets(sessions).table
    split = build_split(
        sessions, make_recordings(sessions), subsets, make_split_params(), 0, None, CLASS_NAMES
    )
    assert "10 in healthy, 10 in paralysis and 0 in lesion" in split.summary["skipped"]
