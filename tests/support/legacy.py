"""Workspaces with the release 1.0.0, built by the code of previous commits.

The code comes from git's history, and a fixture skips its tests if the commit is missing.
Format 1 has no private corpora. All fixtures are read-only: modify a `copy` or a `clone`.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import soundfile

from tests.support import clinic
from tests.support.helpers import REPOSITORY_ROOT, build_directory_once, edit_params, make_vowel

COMMITS = {1: "3758ff7", 2: "bc1fdee"}  # the last commit of each format
COHORTS = ["laryngitis", "pathological"]  # these two share their controls

# The private corpus: speakers 001 to 032, each with one file, take01.flac to take32.flac.
PRIVATE_SPEAKER_COUNT = 32
PRIVATE_CORRECTIONS = [
    "007,,withdraw,,by letter",
    "take03.flac,,exclude,,coughed",
    "012,,age,55,typo",
]
PUBLIC_CORRECTIONS = ["5063,,exclude,,coughed"]

# This script uses the API of format 1's commit. Starting a process for each stage would take
# minutes, so all stages run in the script's process, and DVC records their outputs afterwards.
_BUILD_FORMAT_1 = """
import json, sys
from pathlib import Path
import svdcurate
from svdcurate.stages.pipeline import run_stage
from svdcurate.stages.release import publish_to_remote, release
from svdcurate.workspace.layout import Workspace
from svdcurate.workspace.tools import dvc

assert svdcurate.files.FORMAT == 1
root = Path.cwd()
workspace = Workspace(root)
run = workspace.params.run
stages = ["fingerprint", "source", "index", "measure", "cure", "screening_limits"]
for cohort in run.cohorts:
    stages += [f"split {cohort}", f"limits {cohort}"]
    stages += [f"baseline {cohort} {model}" for model in run.models]
for name, *arguments in map(str.split, [*stages, "metrics", "report"]):
    run_stage(workspace, name, arguments)
dvc(root, "commit", "--force")
release(workspace, "1.0.0")
publish_to_remote(workspace, "1.0.0", None)

import pandas as pd
data = svdcurate.load("releases/1.0.0")
scores = {}
frames = pd.read_parquet(workspace.frames)
for path in sorted(data.path.glob("models/*/*.safetensors")):
    values = data.model(path.parent.name, path.stem).score(data.features, frames)
    scores[f"{path.parent.name}/{path.stem}"] = {str(key): value for key, value in values.items()}
check_table = data.check(root.parent / "audio", jobs=1)
results = {"scores": scores, "statuses": check_table["status"].tolist()}
(root.parent / "results.json").write_text(json.dumps(results))
"""

# This script uses the API of format 2's commit, including that commit's package `tests`, whose
# helpers run DVC and the stages in the script's process.
_BUILD_FORMAT_2 = """
import json, sys
from pathlib import Path
import pandas as pd
import svdcurate
from svdcurate.support.files import FORMAT
from tests.helpers import no_figures, run
from tests.in_process import dvc_in_process
from tests.remembering import remembering

assert FORMAT == 2
root = Path.cwd()
with dvc_in_process(), remembering(), no_figures():
    run("repro", cwd=root)
    run("release", "1.0.0", cwd=root)
    run("publish", "1.0.0", cwd=root)

data = svdcurate.load("releases/1.0.0")
frames = pd.read_parquet("data/measured/frames.parquet")
scores = {}
for path in sorted(data.path.glob("models/*/*.safetensors")):
    values = data.model(path.parent.name, path.stem).score(data.features, frames)
    scores[f"{path.parent.name}/{path.stem}"] = values.rename(index=str).to_dict()
statuses = data.check(root.parent / "audio", jobs=1)["status"].tolist()
(root.parent / "results.json").write_text(json.dumps({"scores": scores, "statuses": statuses}))
"""


@dataclass(frozen=True)
class LegacyWorkspace:
    """A workspace in an old format, its source, and the results that the old code computed."""

    root: Path
    audio: Path
    metadata: Path  # exists only for the private corpus
    scores: dict  # from the old code, by "cohort/model" and session
    statuses: list  # from the old code's `check` on `audio`

    def copy(self, directory):
        """Return the root of a copy in `directory`. It reads the same audio."""
        return Path(shutil.copytree(self.root, directory / "ws", symlinks=True))

    def clone(self, directory):
        """Return the root of a git clone in `directory`, which has no key and no local paths."""
        subprocess.run(["git", "clone", "--quiet", self.root, directory / "clone"], check=True)
        return directory / "clone"


@pytest.fixture(scope="session")
def format1(tmp_path_factory):
    """Return a workspace in format 1, with a public corpus."""
    return _get_workspace(tmp_path_factory, "format1", 1, _build_format1)


@pytest.fixture(scope="session")
def format2(tmp_path_factory):
    """Return a workspace in format 2, with a public corpus and PUBLIC_CORRECTIONS."""
    return _get_workspace(tmp_path_factory, "format2", 2, _build_format2)


@pytest.fixture(scope="session")
def format2_private(tmp_path_factory):
    """Return a workspace in format 2, with a private corpus and committed PRIVATE_CORRECTIONS."""
    return _get_workspace(tmp_path_factory, "format2_private", 2, _build_format2_private)


def _get_workspace(tmp_path_factory, name, format_version, build):
    code_directory = _extract_commit(COMMITS[format_version], tmp_path_factory.mktemp("archive"))

    def run_python(*arguments, cwd):
        env = os.environ | {"PYTHONPATH": str(code_directory)}
        command = [sys.executable, *arguments]
        result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    directory = build_directory_once(tmp_path_factory, name, lambda path: build(path, run_python))
    results = json.loads((directory / "results.json").read_text())
    return LegacyWorkspace(
        directory / "ws", directory / "audio", directory / "visits.csv", **results
    )


def _extract_commit(commit, temporary_directory):
    """Return the directory with the commit's code. It is stable, since numba caches by path."""
    code_directory = Path(os.environ["NUMBA_CACHE_DIR"], f"code-{commit}")
    if not code_directory.exists():
        archive = temporary_directory / "code.tar"
        command = ["git", "archive", "--output", archive, commit]
        if subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True).returncode:
            pytest.skip(f"The commit {commit} is missing from this clone")
        staging_directory = code_directory.with_suffix(f".{os.getpid()}")
        staging_directory.mkdir(parents=True)
        subprocess.run(["tar", "-xf", archive], cwd=staging_directory, check=True)
        staging_directory.rename(code_directory)
    return code_directory


def _build_format1(directory, run_python):
    run_python("-c", _BUILD_FORMAT_1, cwd=_init_public_workspace(directory, run_python))


def _build_format2(directory, run_python):
    root = _init_public_workspace(directory, run_python)
    clinic.write_corrections(root, *PUBLIC_CORRECTIONS)
    run_python("-c", _BUILD_FORMAT_2, cwd=root)


def _build_format2_private(directory, run_python):
    root = directory / "ws"
    (directory / "audio").mkdir()
    rows = ["file,speaker_id,sex,age,diagnosis,grade"]
    for number in range(1, PRIVATE_SPEAKER_COUNT + 1):
        file_name = f"take{number:02}.flac"
        samples = make_vowel(
            180 + number, sample_rate=clinic.SAMPLE_RATE, duration_s=0.4, seed=number
        )
        soundfile.write(directory / "audio" / file_name, samples, clinic.SAMPLE_RATE)
        diagnosis = "nodules" if number % 2 else "healthy"
        rows.append(f"{file_name},{number:03},f,{40 + number % 3},{diagnosis},{number % 4}")
    (directory / "visits.csv").write_text("\n".join(rows))
    options = ["--source", "audio", "--metadata", "visits.csv"]
    run_python("-m", "svdcurate", "init", root, *options, cwd=directory)
    with edit_params(root) as params:
        params["source"]["columns"] = ["grade"]
        params["cohorts"]["severity"] = {"rating": "grade"}
        params["run"]["cohorts"].append("severity")
        params["run"]["models"] = ["blind", "gmm"]
        params["workers"]["jobs"] = 1
        params["split"].update(repeats=1, folds=3)
        params["models"]["gmm"].update(mixtures=2, coefficients=13)
    clinic.write_corrections(root, *PRIVATE_CORRECTIONS)
    run_python("-c", _BUILD_FORMAT_2, cwd=root)


def _init_public_workspace(directory, run_python):
    root = directory / "ws"
    audio = clinic.write_corpus(directory / "audio", clinic.make_sessions(64))
    run_python("-m", "svdcurate", "init", root, "--source", audio, cwd=directory)
    with edit_params(root) as params:
        params["run"]["cohorts"] = COHORTS
        params["workers"]["jobs"] = 1
        params["split"].update(repeats=1, folds=3)
        for network in ("mlp", "lstm"):
            params["models"][network].update(hidden=2, restarts=1, epochs=2)
        params["models"]["gmm"].update(mixtures=2, coefficients=13)
        params["models"]["svm"].update(centres=2, coefficients=13)
    return root
