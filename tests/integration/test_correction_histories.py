"""A model-based test of withdrawals and exclusions under random changes to a private corpus."""

import random

import pytest

import svdcurate
from svdcurate import SvdcurateError
from svdcurate.corpora.workspace_source import list_entries_by_name
from svdcurate.features.audio_hashes import compute_file_hash
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import disable_figures
from tests.support.private_study import (
    PrivateStudy,
    append_corrections,
    require_releasable,
    run_git_with_identity,
    run_index,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


class CorrectionHistory:
    """A state machine over one source, a shared bare repository, and clones of it."""

    def __init__(self, directory, seed):
        self.directory = directory
        self.rng = random.Random(seed)
        self.study = PrivateStudy(directory, 28)
        self.root = self.study.create_workspace(directory / "ws")
        self.origin = directory / "origin.git"
        run_git_with_identity(directory, "clone", "--bare", str(self.root), str(self.origin))
        run_git_with_identity(self.root, "remote", "add", "origin", str(self.origin))
        self.branch = run_git_with_identity(self.root, "branch", "--show-current")
        self.first_commit = run_git_with_identity(self.root, "rev-parse", "HEAD")
        self.roots = [self.root]
        self.withdrawals = {}  # maps a person to the id and reason in their withdrawal row
        self.excluded_seeds = set()
        self.step_count = 0
        self.release_count = 0

    def run_step(self, name):
        self.step_count += 1
        getattr(self, name)()

    def get_included_recordings(self):
        """Return the recordings that a release must contain."""
        return [
            recording
            for recording in self.study.recordings
            if recording.person not in self.withdrawals
            and recording.seed not in self.excluded_seeds
        ]

    def discard_changes(self):
        """Discard DVC's uncommitted changes, which would block a checkout or a merge."""
        run_git_with_identity(self.root, "checkout", "--", ".")
        run_git_with_identity(self.root, "clean", "--force", "dvc.lock")

    def append_withdrawal(self):
        person = self.rng.choice(self.get_included_recordings()).person
        speaker_id = self.study.speaker_ids[person]
        reason = f"letter {person}"
        self.withdrawals[person] = (speaker_id, reason)
        append_corrections(self.root, f"{speaker_id},,withdraw,,{reason}")

    def withdraw_speaker(self):
        self.append_withdrawal()
        self.check_index()

    def withdraw_in_experiment(self):
        self.append_withdrawal()
        run_dvc(self.root, "exp", "run", "cure", "--set-param", f"seed={self.step_count}")
        run_git_with_identity(self.root, "checkout", "--", "params.yaml")
        self.check_index()
        self.clone_workspace()  # a clone contains only the branch's commits

    def exclude_recording(self):
        recording = self.rng.choice(self.get_included_recordings())
        self.excluded_seeds.add(recording.seed)
        append_corrections(self.root, f"{recording.file},,exclude,,noise {recording.seed}")
        self.check_index()

    def add_repeat_recordings(self):
        """Repeat each excluded recording. The new file has a shorter name, so it gets the id."""
        for recording in list(self.study.recordings):
            if recording.seed in self.excluded_seeds:
                file_name = f"{len(self.study.recordings)}.wav"
                self.study.add_recording(recording.person, file_name, recording.visit)

    def add_visits(self):
        for person in self.withdrawals:
            visit = str(self.step_count)
            self.study.add_recording(person, f"later-{person}-{visit}.wav", visit)

    def rename_files(self):
        """Shuffle the names, so that those in corrections.csv refer to other recordings."""
        count = len(self.study.recordings)
        numbers = iter(self.rng.sample(range(1, count + 1), count))
        self.study.rename_files(lambda _: f"take{next(numbers):02}.flac")

    def reformat_ids(self):
        width = 1 if len(self.study.speaker_ids[1]) == 3 else 3
        self.study.change_ids(lambda number: f"{number:0{width}}")

    def renumber_speakers(self):
        self.study.change_ids(lambda number: f"{number % len(self.study.speaker_ids) + 1:03}")

    def delete_withdrawal_rows(self):
        """Simulate overwriting corrections.csv with an older copy."""
        path = self.root / "corrections.csv"
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if ",withdraw,," not in line))

    def withdraw_on_branch(self):
        """Withdraw on a branch from the first commit, and merge it."""
        self.discard_changes()
        run_git_with_identity(
            self.root, "checkout", "-b", f"side-{self.step_count}", self.first_commit
        )
        self.withdraw_speaker()
        run_git_with_identity(self.root, "checkout", self.branch)
        self.check_index()
        run_git_with_identity(self.root, "merge", "--no-edit", f"side-{self.step_count}")

    def clone_workspace(self):
        run_git_with_identity(self.root, "push", "origin", self.branch)
        clone = self.study.clone_workspace(
            self.origin, self.directory / f"ws{self.step_count}", key_root=self.root
        )
        self.roots.append(clone)
        self.root = clone
        self.check_index()

    def switch_workspace(self):
        """Continue in a random clone, after pulling the current workspace's commits."""
        run_git_with_identity(self.root, "push", "origin", self.branch)
        self.root = self.rng.choice(self.roots)
        self.discard_changes()
        run_git_with_identity(self.root, "pull", "--no-rebase", "--no-edit", "origin", self.branch)
        self.check_index()

    def check_index(self):
        """Assert that the manifest excludes the same files as the model, after any `resolve`."""
        all_files = {recording.file for recording in self.study.recordings}
        expected = all_files - {recording.file for recording in self.get_included_recordings()}
        excluded_files = run_index(self.root)
        assert excluded_files >= expected
        error = self.get_release_error()
        for person, (written_id, reason) in self.withdrawals.items():
            if f"({written_id}, withdraw)" in error:
                speaker = self.study.speaker_ids[person]
                svdcurate.resolve(
                    written_id, speaker=speaker, reason=reason, yes=True, workspace=self.root
                )
        if error:
            excluded_files = run_index(self.root)
        assert excluded_files == expected
        require_releasable(self.root)

    def get_release_error(self):
        try:
            require_releasable(self.root)
        except SvdcurateError as error:
            return str(error)
        return ""

    def create_release(self):
        self.check_index()
        self.release_count += 1
        with disable_figures():
            svdcurate.repro(workspace=self.root)
        directory = svdcurate.release(f"{self.release_count}.0.0", workspace=self.root)
        entries = list_entries_by_name(Workspace(self.root))
        recordings = self.get_included_recordings()
        expected = {compute_file_hash(entries[recording.file]) for recording in recordings}
        assert set(svdcurate.load(directory).features["audio_hash"]) == expected


STEPS = [
    *["rename_files", "reformat_ids", "exclude_recording", "switch_workspace"] * 2,
    *["add_repeat_recordings", "add_visits", "renumber_speakers", "delete_withdrawal_rows"],
    *["withdraw_in_experiment", "withdraw_on_branch", "clone_workspace", "create_release"],
]


@pytest.mark.slow
def test_release_contains_no_withdrawn_speaker_and_no_excluded_recording(tmp_path):
    history = CorrectionHistory(tmp_path, seed=1)
    steps = history.rng.sample(STEPS, len(STEPS))
    for name in ["withdraw_speaker", "exclude_recording", *steps, "create_release"]:
        print(name)  # pytest shows the sequence of steps on failure
        history.run_step(name)
