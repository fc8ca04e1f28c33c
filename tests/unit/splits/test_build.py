"""Building the split of a classification cohort."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svdcurate
from tests.support.helpers import (
    DEFAULT_PARAMS,
    copy_workspace,
    edit_params,
    read_output_table,
    run_stages,
)
from tests.unit.splits.helpers import (
    assign_session_subsets,
    build_session_split,
    make_recordings,
    make_sessions,
    make_split_params,
)

A_UTTERANCES = ["a_l", "a_n", "a_h"]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 999),
    balance=st.sampled_from(["matched", "count", "none"]),
    session_policy=st.sampled_from(["earliest", "all"]),
)
def test_build_split_is_speaker_disjoint_and_independent_of_row_order(
    seed, balance, session_policy
):
    sessions = make_sessions(seed)
    params = make_split_params(balance=balance, sessions=session_policy)
    split = build_session_split(sessions, make_recordings(sessions), params, seed)
    partition_columns = ["split", *(f"fold_{repeat}" for repeat in range(params.repeats))]
    for id_column in ("speaker_id", "pair_id"):
        assert (split.table.groupby(id_column)[partition_columns].nunique() == 1).all(axis=None)
    assert split.table["fold_0"].nunique() == 5
    assert (split.table.groupby("split")["label"].nunique() == 2).all()
    assert len(split.table) + len(split.summary["left_out"]) == len(sessions)

    shuffled_sessions = sessions.sample(frac=1, random_state=1).reset_index(drop=True)
    shuffled_split = build_session_split(
        shuffled_sessions, make_recordings(shuffled_sessions), params, seed
    )
    pd.testing.assert_frame_equal(shuffled_split.table, split.table)


@pytest.mark.slow
def test_build_split_matches_sex_age_and_date_with_default_fractions():
    sessions = make_sessions(0, 600)
    params = make_split_params(date_within_years=0.5)
    table = build_session_split(sessions, make_recordings(sessions), params).table
    table = table.merge(sessions[["session_id", "recording_date"]])
    pairs = table.assign(date=pd.to_datetime(table["recording_date"])).groupby("pair_id")
    assert (pairs["label"].sum() == 1).all()
    assert (pairs["sex"].nunique() == 1).all()
    assert (pairs["age"].agg(np.ptp) <= 5).all()
    assert ((pairs["date"].max() - pairs["date"].min()).dt.days <= 183).all()
    subsets = assign_session_subsets(sessions).table["split"]
    fractions = subsets.value_counts(normalize=True).to_dict()
    assert fractions == pytest.approx({"train": 0.7, "val": 0.15, "test": 0.15}, abs=0.01)
    earliest_dates = sessions.groupby("speaker_id")["recording_date"].min()
    assert (table["recording_date"] == table["speaker_id"].map(earliest_dates)).all()


@pytest.mark.slow
@pytest.mark.parametrize("max_mean_gap", [0.25, 0.05])
def test_build_split_bounds_mean_age_gap_if_patients_are_older(max_mean_gap):
    sessions = make_sessions(3, 600)
    params = make_split_params(mean_age_within_years=max_mean_gap)
    split = build_session_split(sessions, make_recordings(sessions), params)
    ages = split.table.pivot(index=["sex", "pair_id"], columns="label", values="age")
    gaps = ages[1] - ages[0]
    assert len(gaps) > 180
    assert (gaps.groupby("sex").mean().abs() <= max_mean_gap + 1e-6).all()
    assert 0.4 <= (gaps > 0).mean() <= 0.6
    assert split.summary["pairs"]["mean_age_gap"] == pytest.approx(gaps.mean(), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("incomplete_count", "expected_utterances", "expected_row_count"),
    [(4, A_UTTERANCES, 96), (20, ["a_n"], 100)],
)
def test_build_split_selects_first_utterance_set_that_retains_90_percent(
    incomplete_count, expected_utterances, expected_row_count
):
    sessions = make_sessions(0, 100).drop_duplicates("speaker_id")
    incomplete_sessions = sessions[sessions["label"] == 1].head(incomplete_count)
    complete_sessions = sessions.drop(incomplete_sessions.index)
    recordings = pd.concat(
        [make_recordings(complete_sessions, A_UTTERANCES), make_recordings(incomplete_sessions)]
    )
    split = build_session_split(sessions, recordings, make_split_params(balance="none"))
    assert split.summary["utterances"] == expected_utterances
    assert len(split.table) == expected_row_count


@pytest.mark.slow
def test_build_split_falls_back_to_phrase():
    sessions = make_sessions(0)
    recordings = make_recordings(sessions, ["phrase"])
    split = build_session_split(sessions, recordings, make_split_params())
    assert split.summary["utterances"] == ["phrase"]


def test_build_split_does_not_fall_back_from_cohort_utterances():
    sessions = make_sessions(0)
    recordings = make_recordings(sessions)
    split = build_session_split(sessions, recordings, make_split_params(), utterances=[["phrase"]])
    assert "0 cases and 0 controls" in split.summary["skipped"]


def test_build_split_skips_cohort_with_under_five_speakers_per_class():
    sessions = make_sessions(0, 8)
    params = make_split_params(balance="none")
    split = build_session_split(sessions, make_recordings(sessions), params)
    assert split.table.empty
    assert "4 cases and 4 controls" in split.summary["skipped"]


@pytest.fixture(scope="module")
def all_cohorts_root(demo, tmp_path_factory):
    """Return a copy of the demo workspace with the splits of all default cohorts."""
    root = copy_workspace(demo, tmp_path_factory.mktemp("cohorts"))
    with edit_params(root) as params:
        params["run"]["cohorts"] = list(DEFAULT_PARAMS.run.cohorts)
    run_stages(root, *(f"split {cohort}" for cohort in DEFAULT_PARAMS.run.cohorts))
    return root


def assert_default_split_rules(root, cohort):
    split = read_output_table(root, f"splits/{cohort}")
    sessions = read_output_table(root, "index/sessions")
    assert split["speaker_id"].is_unique
    assert split["label"].mean() == 0.5
    assert split["age"].min() >= 18
    patient_ids = sessions.loc[~sessions["healthy"], "speaker_id"]
    assert not split.loc[split["label"] == 0, "speaker_id"].isin(patient_ids).any()
    labels = sessions.merge(split["session_id"])["pathologies"]
    assert not labels.str.contains("Gesangsstimme|Sängerstimme|^Balbuties$").any()


@pytest.mark.parametrize("cohort", DEFAULT_PARAMS.run.cohorts)
def test_split_stage_follows_default_rules_and_passes_audit(all_cohorts_root, cohort):
    assert_default_split_rules(all_cohorts_root, cohort)
    split_path = all_cohorts_root / f"data/splits/{cohort}.parquet"
    assert not svdcurate.audit(split_path, workspace=all_cohorts_root)["leak"]


def test_split_stage_gives_speaker_same_subset_in_all_cohorts(all_cohorts_root):
    splits = pd.concat(
        read_output_table(all_cohorts_root, f"splits/{cohort}")
        for cohort in DEFAULT_PARAMS.run.cohorts
    )
    assert splits["speaker_id"].duplicated().any()
    assert (splits.groupby("speaker_id")["split"].nunique() == 1).all()


def test_split_stage_balances_svd_sample_and_retains_most_pairs(sample):
    for cohort in DEFAULT_PARAMS.run.cohorts:
        assert_default_split_rules(sample, cohort)
    split = read_output_table(sample, "splits/pathological")
    ages = split.pivot(index="pair_id", columns="label", values="age")
    unconstrained_pair_count = 127  # without a bound on the mean age gap
    assert len(ages) >= 0.9 * unconstrained_pair_count
    assert abs((ages[1] - ages[0]).mean()) <= 0.25
    assert 0.4 <= (ages[1] > ages[0]).mean() <= 0.6
