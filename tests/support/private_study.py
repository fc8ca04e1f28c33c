"""A private corpus that tests can rename, renumber and extend, and workspaces that use it."""

import shutil
from dataclasses import dataclass

import pandas as pd
import soundfile

import svdcurate
from svdcurate.pipeline.release import _require_resolved_corrections
from svdcurate.workspace.git import get_fallback_identity, run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import edit_params, make_vowel, read_output_table, run_stages
from tests.support.in_process import use_in_process_pipeline

SAMPLE_RATE = 16_000


@dataclass
class StudyRecording:
    """One recording of a PrivateStudy, with identifiers that are stable under renaming."""

    seed: int  # identifies its audio
    person: int  # identifies its speaker, independently of the speaker id in the metadata
    file: str
    visit: str


class PrivateStudy:
    """A corpus of the speakers 001, 002, ... with the files take01.flac, take02.flac, ..."""

    def __init__(self, directory, speaker_count):
        self.audio = directory / "audio"
        self.metadata = directory / "visits.csv"
        self.speaker_ids = {person: f"{person:03}" for person in range(1, speaker_count + 1)}
        self.recordings = []
        self._last_seed = 0
        self.audio.mkdir()
        for person in self.speaker_ids:
            self.add_recording(person, f"take{person:02}.flac")

    def add_recording(self, person, file, visit="1"):
        """Write a new recording of `person` to `file`, replacing any that has that name."""
        self._last_seed += 1
        seed = self._last_seed
        samples = make_vowel(170 + seed, sample_rate=SAMPLE_RATE, duration_s=0.4, seed=seed)
        soundfile.write(self.audio / file, samples, SAMPLE_RATE)
        self.recordings = [recording for recording in self.recordings if recording.file != file]
        self.recordings.append(StudyRecording(seed, person, file, visit))
        self.write_metadata()

    def write_metadata(self):
        """Write the metadata table from `recordings` and `speaker_ids`."""
        rows = [
            {
                "file": recording.file,
                "speaker_id": self.speaker_ids[recording.person],
                "session_id": recording.visit,
                "utterance": "a",
                "sex": "f",
                "age": 40 + recording.person % 3,
                "diagnosis": "nodules" if recording.person % 2 else "healthy",
            }
            for recording in self.recordings
        ]
        pd.DataFrame(rows).to_csv(self.metadata, index=False)

    def rename_files(self, format_name):
        """Re-encode each file losslessly under the name `format_name(recording)`."""
        contents = [
            soundfile.read(self.audio / recording.file, dtype="int16")
            for recording in self.recordings
        ]
        shutil.rmtree(self.audio)
        self.audio.mkdir()
        for recording, content in zip(self.recordings, contents, strict=True):
            recording.file = format_name(recording)
            soundfile.write(self.audio / recording.file, *content)
        self.write_metadata()

    def change_ids(self, format_id):
        """Assign each speaker the id `format_id(number)`, from the number of their current id."""
        for person, speaker_id in self.speaker_ids.items():
            self.speaker_ids[person] = format_id(int(speaker_id))
        self.write_metadata()

    def delete_speaker(self, person):
        """Delete the files and the metadata rows of `person`."""
        for recording in list(self.recordings):
            if recording.person == person:
                (self.audio / recording.file).unlink()
                self.recordings.remove(recording)
        self.write_metadata()

    @use_in_process_pipeline()
    def create_workspace(self, root):
        """Initialize and commit a workspace with a minimal training setup, and return `root`."""
        svdcurate.init(root, source=self.audio, metadata=self.metadata)
        with edit_params(root) as params:
            params["run"]["models"] = ["blind"]
            params["workers"]["jobs"] = 1
            params["split"].update(repeats=1, folds=3)
        run_git_with_identity(root, "commit", "--all", "--message", "Configure")
        return root

    @use_in_process_pipeline()
    def clone_workspace(self, origin, root, key_root=None):
        """Clone `origin` to `root`, and import the key of `key_root`, by default `origin`."""
        run_git(origin, "clone", "--quiet", str(origin), str(root))
        key = (key_root or origin) / ".svdcurate/key.json"
        return svdcurate.init(root, source=self.audio, metadata=self.metadata, key=key)


def run_git_with_identity(root, *arguments):
    """Run git with the fallback author and committer, and return its output."""
    return run_git(root, *arguments, extra_environment=get_fallback_identity(root))


def append_corrections(root, *rows):
    """Append the CSV lines `rows` to corrections.csv."""
    with (root / "corrections.csv").open("a") as file:
        file.writelines(f"{row}\n" for row in rows)


def run_index(root):
    """Run the index step, and return the files that the corrections exclude."""
    run_stages(root, "index")
    return set(read_output_table(root, "index/recordings").dropna(subset="exclusion")["file"])


@use_in_process_pipeline()
def require_releasable(root):
    """Raise the error of `release` for unresolved corrections, without running any stage."""
    _require_resolved_corrections(Workspace(root))
