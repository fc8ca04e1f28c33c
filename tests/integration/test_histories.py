"""Randomised sequences of workspace changes and releases.

After each release, the tests assert that no released test session is used for training, and that
the statements in the dataset card and the report match the data. Set SVDCURATE_HISTORIES to the
number of random sequences to run. The default is 1.
"""

import html
import os
import re
import shutil
from itertools import count

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.pipeline import release as release_module
from svdcurate.releases import build
from svdcurate.releases.assignments import load_split_assignments
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import disable_figures, edit_params, read_output_table, run_stages

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

SESSION_COUNT = 110
INITIAL_SESSION_COUNT = 70
DAYS_PER_YEAR = 365.25


@pytest.fixture(autouse=True)
def _skip_dvc_check_and_figures(monkeypatch):
    """Skip the staleness check, since stages run without DVC, and the untested figures."""
    monkeypatch.setattr(release_module, "_require_up_to_date_pipeline", lambda workspace: None)
    with disable_figures():
        yield


class InterruptionError(Exception):
    """Raised by a mock to interrupt a release."""


class WorkspaceHistory:
    """A state machine that applies random changes to a workspace, and checks each release."""

    def __init__(self, directory, seed, cohorts=("pathological",)):
        self.directory = directory
        self.rng = np.random.default_rng(seed)
        self.counter = count(1)
        self.all_sessions = clinic.make_sessions(SESSION_COUNT, seed)
        self.session_indices = set(range(INITIAL_SESSION_COUNT))
        self.source = self._write_corpus()
        self.root = clinic.create_workspace(directory / "ws", self.source, cohorts=cohorts)
        self.releases = []

    def _write_corpus(self):
        sessions = self.all_sessions.loc[sorted(self.session_indices)]
        return clinic.write_corpus(self.directory / "audio", sessions)

    def _list_non_synthetic_releases(self):
        return [release for release in self.releases if not release.manifest["synthetic"]]

    def _sample_session(self, split):
        """Return a random feature row of `split` in the latest non-synthetic release."""
        features = self._list_non_synthetic_releases()[-1].features
        rows = features[features["split"] == split]
        return rows.iloc[self.rng.integers(len(rows))]

    def _add_correction(self, session_id, action, value):
        """Append a row to corrections.csv, unless the session already has one with `action`."""
        with (self.root / "corrections.csv").open("a+") as file:
            file.seek(0)
            if f"\n{session_id},,{action}," not in file.read():
                file.write(f"{session_id},,{action},{value},a typo\n")

    def _set_source(self, source):
        with edit_params(self.root) as params:
            params["source"]["location"] = str(source)

    def add_sessions(self):
        self.session_indices |= set(self.rng.integers(0, SESSION_COUNT, 25).tolist())
        self._write_corpus()

    def remove_sessions(self):
        """Delete the recording of a test session, and exclude a training session."""
        session_id = self._sample_session("test")["session_id"]
        (self.directory / f"audio/{session_id}-a_n.wav").unlink(missing_ok=True)
        self._add_correction(self._sample_session("train")["session_id"], "exclude", "")

    def merge_speakers(self):
        """Assign a session to a speaker of another split."""
        session_split, speaker_split = self.rng.permutation(["test", "train"])
        session_id = self._sample_session(session_split)["session_id"]
        speaker_id = self._sample_session(speaker_split)["speaker_id"]
        self._add_correction(session_id, "speaker_id", speaker_id)

    def assign_new_speaker(self):
        """Assign a test session to a new speaker id."""
        session_id = self._sample_session("test")["session_id"]
        self._add_correction(session_id, "speaker_id", 9000 + next(self.counter))

    def correct_sex_and_age(self):
        session = self._sample_session("train")
        opposite_sex = "m" if session["sex"] == "female" else "w"
        self._add_correction(session["session_id"], "sex", opposite_sex)
        self._add_correction(self._sample_session("test")["session_id"], "age", 62)

    def rename_cohort(self):
        with edit_params(self.root) as params:
            is_renamed = params["run"]["cohorts"][1] != "laryngitis"
            name = "laryngitis" if is_renamed else f"inflamed_{next(self.counter)}"
            params["cohorts"][name] = {"labels": ["laryngitis"]}
            params["run"]["cohorts"][1] = name

    def randomize_split_params(self):
        with edit_params(self.root) as params:
            params["seed"] = next(self.counter)
            params["split"]["age_within_years"] = float(self.rng.choice([1, 2.5, 5]))
            params["split"]["date_within_years"] = [None, 1][self.rng.integers(2)]

    def release_synthetic_source(self):
        """Create one release from a synthetic source, and switch back to the original source."""
        synthetic_source = self.directory / f"other-{next(self.counter)}"
        shutil.copytree(self.directory / "audio", synthetic_source)
        (synthetic_source / "SYNTHETIC.txt").touch()
        self._set_source(synthetic_source)
        self.create_release()
        self._set_source(self.source)

    def check_out_version(self, version):
        """Check out the tag of `version`, and delete the untracked release directories."""
        run_git(self.root, "checkout", "--force", f"v{version}")
        run_git(self.root, "clean", "-dfx", "releases")

    def check_out_random_version(self):
        releases = self._list_non_synthetic_releases()
        self.check_out_version(releases[self.rng.integers(len(releases))].version)

    def run_pipeline(self):
        cohorts = Workspace(self.root).params.run.cohorts
        run_stages(self.root, "source", "index", "measure", "cure", "parts", "screening_limits")
        for cohort in cohorts:
            run_stages(self.root, f"split {cohort}", f"limits {cohort}", f"baseline {cohort} blind")
        run_stages(self.root, "metrics", "report")

    def create_release(self):
        """Run the pipeline, release the next version, check it, and return it as a Dataset."""
        self.run_pipeline()
        version = f"1.{len(self.releases)}.0"
        directory = release_module.create_release(Workspace(self.root), version)
        dataset = svdcurate.load(shutil.copytree(directory, self.directory / directory.name))
        previous_releases = [
            release
            for release in self.releases
            if release.manifest["synthetic"] == dataset.manifest["synthetic"]
        ]
        assert_no_leakage(dataset, previous_releases)
        assert_documentation_matches_data(dataset, previous_releases, self.root)
        self.releases.append(dataset)
        return dataset


def assert_no_leakage(dataset, previous_releases):
    """Assert that each speaker has one split, and that previous test sessions are still in test."""
    cohort_splits = [dataset.split(cohort) for cohort in dataset.cohorts]
    rows = pd.concat([dataset.features, *cohort_splits])
    assert (rows.groupby("speaker_id")["split"].nunique() == 1).all()
    for release in previous_releases:
        test_session_ids = release.features.loc[release.features["split"] == "test", "session_id"]
        assert set(rows.loc[rows["session_id"].isin(test_session_ids), "split"]) == {"test"}


def assert_documentation_matches_data(dataset, previous_releases, root):
    """Assert that the card and the report state the actual split sizes, matching and moves."""
    params = Workspace(root).params.split
    sessions = read_output_table(root, "index/sessions")
    card = (dataset.path / "README.md").read_text()
    report = html.unescape((dataset.path / "report.html").read_text())

    sizes = dataset.features.groupby("split")["speaker_id"].nunique()
    previous_versions = ", ".join(release.version for release in previous_releases)
    expected_statements = [
        f"{sizes['train']} train, {sizes['val']} val, {sizes['test']} test",
        previous_versions or "No earlier release",
    ]
    for cohort in dataset.cohorts:
        split = dataset.split(cohort)[["session_id", "pair_id", "label"]].merge(sessions)
        split["day"] = pd.to_datetime(split["recording_date"])
        pairs = split.pivot(index="pair_id", columns="label", values=["age", "sex", "day"])
        age_gaps = (pairs["age", 1] - pairs["age", 0]).astype(float)
        max_age_gap = age_gaps.abs().max()
        date_gaps = pd.to_timedelta(pairs["day", 1] - pairs["day", 0])
        max_date_gap_years = date_gaps.abs().max().days / DAYS_PER_YEAR
        assert (pairs["sex", 0] == pairs["sex", 1]).all()
        assert max_age_gap <= params.age_within_years + 1e-6
        assert abs(age_gaps.mean()) <= 0.25 + 1e-6
        assert max_date_gap_years <= (params.date_within_years or 99)
        expected_statements.append(
            f"in {len(pairs)} pairs, each of one sex, at most {round(max_age_gap, 2):g} years "
            f"apart in age. Their recordings are up to {round(max_date_gap_years, 2):g} years apart"
        )
    for statement in expected_statements:
        assert statement in card
        assert statement in report

    if previous_releases:
        latest_release = previous_releases[-1]
        reported_move_count = int(re.search(r"(\d+) moved", card)[1])
        moves = svdcurate.diff(latest_release.path, dataset.path)["moves"]
        merged_features = dataset.features.merge(
            latest_release.features, on="session_id", suffixes=("", "_old")
        )
        moved_speaker_ids = set(
            merged_features.loc[
                merged_features["split"] != merged_features["split_old"], "speaker_id"
            ]
        )
        assert moved_speaker_ids <= {move["speaker_id"] for move in moves}
        assert reported_move_count >= len(moved_speaker_ids)


REPEATABLE_STEPS = [
    "add_sessions",
    "remove_sessions",
    "merge_speakers",
    "assign_new_speaker",
    "correct_sex_and_age",
    "rename_cohort",
    "randomize_split_params",
]
ALL_STEPS = [*REPEATABLE_STEPS, "release_synthetic_source", "check_out_random_version"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SVDCURATE_HISTORIES", "1"))))
def test_releases_have_no_leakage_and_accurate_cards_after_random_changes(seed, tmp_path):
    history = WorkspaceHistory(tmp_path, seed, cohorts=["pathological", "laryngitis"])
    history.create_release()
    repeated_steps = history.rng.choice(REPEATABLE_STEPS, 6)
    steps = history.rng.permutation([*ALL_STEPS, *repeated_steps])
    for step_batch in np.array_split(steps, 3):
        for step in step_batch:
            getattr(history, step)()
        history.create_release()


@pytest.mark.slow
def test_released_splits_apply_to_older_tags_and_conflicting_changes_are_rejected(
    tmp_path, monkeypatch
):
    def raise_interruption(_root):
        raise InterruptionError

    history = WorkspaceHistory(tmp_path, 0)
    history.create_release()
    with monkeypatch.context() as patch:  # interrupt a release between its commit and its tag
        patch.setattr("svdcurate.releases.history.get_fallback_identity", raise_interruption)
        with pytest.raises(InterruptionError):
            release_module.create_release(Workspace(history.root), "1.1.0")
    history.add_sessions()
    newer_release = history.create_release()

    history.check_out_version("1.0.0")
    history.randomize_split_params()
    history.run_pipeline()
    assignment = read_output_table(history.root, "parts").set_index("speaker_id")["split"]
    newer_features = newer_release.features
    assert newer_features["speaker_id"].map(assignment).tolist() == newer_features["split"].tolist()

    history.create_release()
    clone = tmp_path / "clone"
    run_git(
        tmp_path, "clone", "--single-branch", "--branch=v1.2.0", history.root.as_uri(), str(clone)
    )
    released_assignments = load_split_assignments(Workspace(clone), "svd")
    assert newer_release.version in {assignment.version for assignment in released_assignments}

    original_read_table = build.read_table

    def read_table_with_leakage(*arguments):
        return original_read_table(*arguments).replace({"split": {"test": "train"}})

    monkeypatch.setattr(build, "read_table", read_table_with_leakage)
    with pytest.raises(svdcurate.SvdcurateError, match=r"is in train, but was in test in 1\.0\.0"):
        release_module.create_release(Workspace(history.root), "2.0.0")
    assert not (history.root / "releases/2.0.0").exists()

    with edit_params(history.root) as params:
        params["split"]["shares"].update(train=0.6, test=0.25)
    with pytest.raises(svdcurate.SvdcurateError, match=r"split\.shares.*train: 0\.7"):
        run_stages(history.root, "parts")


@pytest.mark.slow
def test_card_omits_missing_content_and_escapes_user_text(tmp_path):
    history = WorkspaceHistory(tmp_path, 0)
    with edit_params(history.root) as params:
        params["split"]["min_age"] = 90
        params["release"]["title"] = "A\n# heading ![x](http://a/b.png) <b>"
        params["release"]["creators"] = ["[me](javascript:alert(1))"]
    card = (history.create_release().path / "README.md").read_text()
    body = card.split("\n---\n")[1]
    for fragment in ("classifiers", "`models/`", "splits of", "# heading", "![", "<b>", "](java"):
        assert fragment not in body
    assert "A # heading ![x](http://a/b.png) <b>" in html.unescape(body)
    assert "`pathological`: Skipped: under 5" in body
