"""Adding a corpus with a single module."""

import subprocess
import sys

import pytest

import svdcurate
from tests.support import clinic
from tests.support.helpers import copy_package, edit_params, run_cli

TOY_CORPUS_MODULE = """
import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents
from svdcurate.corpora.labels import Label, LabelSet


def _read_source(source):
    files = [entry.name for entry in source.entries if entry.suffix == ".wav"]
    ids = [f"t{name[:4]}" for name in files]
    is_healthy = [int(name[:4]) % 2 == 1 for name in files]
    recordings = pd.DataFrame({"file": files, "session_id": ids, "utterance": "a_n"})
    sessions = pd.DataFrame({"session_id": ids, "speaker_id": ids, "healthy": is_healthy})
    sessions["pathologies"] = sessions["healthy"].map({True: "", False: "croaky"})
    return CorpusContents(recordings, sessions)


CORPUS = Corpus(
    name="toy",
    title="the toy corpus",
    read_source=_read_source,
    labels=LabelSet([Label("croaky", "croaky")]),
    credit="Toys, free for all.",
    licence="CC0-1.0",
    public=True,
    params={"cohorts": {"croaky": {"labels": ["croaky"]}}, "run.cohorts": ["croaky"]},
)
"""
RUN_AND_RELEASE_SCRIPT = """
from pathlib import Path

from svdcurate.pipeline import release
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import run_stages

run_stages(Path.cwd(), "source", "index", "measure", "cure", "parts", "screening_limits")
run_stages(Path.cwd(), "split croaky", "limits croaky", "baseline croaky blind")
run_stages(Path.cwd(), "baseline croaky reference", "metrics", "report")
release._require_up_to_date_pipeline = lambda workspace: None
release.create_release(Workspace(Path.cwd()), "1.0.0")
"""


@pytest.mark.slow
def test_corpus_in_single_module_is_released_without_sex_age_or_date(tmp_path):
    package_directory, env = copy_package(tmp_path / "code")
    (package_directory / "corpora/toy.py").write_text(TOY_CORPUS_MODULE)
    audio_directory = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(40))
    root = tmp_path / "ws"
    run_cli("init", root, "--source", audio_directory, "--corpus", "toy", cwd=tmp_path, env=env)
    with edit_params(root) as params:
        params["run"]["models"] = ["blind", "reference"]
        params["split"]["repeats"] = 1
    subprocess.run([sys.executable, "-c", RUN_AND_RELEASE_SCRIPT], cwd=root, env=env, check=True)

    dataset = svdcurate.load(root / "releases/1.0.0")  # the corpus is not registered here
    assert len(dataset.query(pathology="Croaky")) == 20
    card = (dataset.path / "README.md").read_text()
    assert "Toys, free for all." in card
    assert "license: cc0-1.0" in card
    assert "of unknown sex" in card
    assert "and not by age" in card
    assert not any(b"Saarbr" in path.read_bytes() for path in dataset.path.rglob("*.*"))
    assert "40 of 40 sessions have no age" in (dataset.path / "report.html").read_text()
