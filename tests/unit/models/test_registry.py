"""A model plug-in needs one new file and no other edit."""

import json
import subprocess
import sys

import pytest

from svdcurate.io.yaml import read_yaml
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support import clinic
from tests.support.helpers import copy_package, edit_params, run_stages

TOY_PLUG_IN_SOURCE = """
lazy import numpy as np
from pydantic import Field

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.base import Estimator, FittedModel, Instances
from svdcurate.models.declaration import ModelDeclaration

class Settings(StrictModel):
    quantile: float = Field(default=0.5, le=1)

DECLARATION = ModelDeclaration(description="toy applies a threshold to the HNR.", settings=Settings)

def _build_instances(recordings, utterances):
    table = recordings.table
    return Instances(table[["hnr_db"]].to_numpy(), table["session_id"].to_numpy(), ["hnr_db"])

def _fit_models(training_sets, config):
    return [
        FittedModel({"threshold": np.quantile(training_set.x, [config.settings.quantile])})
        for training_set in training_sets
    ]

def _score_instances(fitted, x):
    return (x[:, 0] < fitted.arrays["threshold"]).astype(float)

TOY = Estimator(_build_instances, _fit_models, _score_instances)
"""
TRAIN_AND_RELEASE_SCRIPT = """
import logging
import sys
from pathlib import Path
from svdcurate.models.settings import get_model_settings
from svdcurate.workspace.paths import Workspace
workspace = Workspace(Path("ws").absolute())
assert get_model_settings(workspace.params, "toy").quantile == 0.5
assert not {"numpy", "pandas", "sklearn", "torch"} & set(sys.modules)

from svdcurate.pipeline.runner import run_stage
from svdcurate.releases.build import build_release
from tests.support.helpers import disable_figures
logging.basicConfig(level=logging.INFO)
with disable_figures():
    for stage in ("baseline", "report"):
        run_stage(workspace, stage)
build_release(workspace, "1.0.0", Path("release").absolute())
"""


@pytest.mark.slow
def test_new_plug_in_is_trained_reported_and_released(tmp_path):
    source = clinic.write_corpus(tmp_path / "in", clinic.make_sessions(40))
    root = clinic.create_workspace(tmp_path / "ws", source)
    run_stages(root, "source", "index", "measure", "cure", "parts", "split pathological")
    run_stages(root, "limits pathological", "screening_limits", "baseline pathological blind")
    with edit_params(root) as params:
        params["run"]["models"].append("toy")
    package_directory, environment = copy_package(tmp_path)
    (package_directory / "models/estimators/toy.py").write_text(TOY_PLUG_IN_SOURCE)
    with (package_directory / "models/estimators/gmm.py").open("a") as file:
        file.write("# changed\n")
    command = [sys.executable, "-c", TRAIN_AND_RELEASE_SCRIPT]
    output = subprocess.check_output(
        command, cwd=tmp_path, env=environment, stderr=subprocess.STDOUT, text=True
    )

    assert "Trained 1 model; 1 were up to date" in output
    release_directory = tmp_path / "release"
    metrics = json.loads((release_directory / "metrics.json").read_text())
    assert metrics["pathological"]["toy"]["uar"] > 0.7
    assert "toy applies a threshold to the HNR." in (release_directory / "report.html").read_text()
    released_models = {path.stem for path in release_directory.glob("models/*/*")}
    assert released_models == {"majority", "age_sex", "room", "toy"}
    scores = json.loads((release_directory / "scores.json").read_text())["cohorts"]["pathological"]
    assert scores["unavailable"] == {
        "site": "no site is known",
        "corpus": "there is only one corpus",
    }


def test_baseline_stage_depends_on_every_declarable_input(tmp_path):
    stage = read_yaml(TEMPLATE_DIRECTORY / "dvc.yaml")["stages"]["baseline"]
    workspace = Workspace(tmp_path)
    for path in (workspace.frames_file, workspace.sessions_file):
        assert path.parent.relative_to(tmp_path).as_posix() in stage["deps"]
