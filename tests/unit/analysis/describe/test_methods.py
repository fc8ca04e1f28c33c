"""The methods section describes exactly the steps that ran."""

import pytest

import svdcurate
from svdcurate.analysis.report.canvas import FigureCollection
from tests.support import clinic
from tests.support.helpers import edit_params, run_stages

CURATION_STAGES = ("fingerprint", "source", "index", "measure", "cure")
DOWNSTREAM_STAGES = (
    "parts",
    "split pathological",
    "limits pathological",
    "screening_limits",
    "baseline",
    "metrics",
    "report",
)


@pytest.mark.slow
def test_methods_reflects_params_and_corrections_of_last_run(tmp_path, monkeypatch):
    empty_report = ("", FigureCollection(synthetic=False))  # plotting would dominate the run time
    monkeypatch.setattr(
        "svdcurate.pipeline.stages.report.render_dataset_report", lambda *_: empty_report
    )
    audio = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(48))
    root = clinic.create_workspace(tmp_path / "ws", audio, models=["blind"])
    run_stages(root, *CURATION_STAGES, *DOWNSTREAM_STAGES)
    text = svdcurate.methods(workspace=root)
    assert "We used 48 recordings of 48 speakers" in text
    assert "a pitch range found for each recording" in text
    assert "They were not matched by recording date." in text
    # The corpus is sampled at 16 kHz and has no speech or EGG, and no voice model was trained.
    for term in ("excluded", "Curation", "slope", "Index", "contact", "classifier", "Silva"):
        assert term not in text

    with edit_params(root) as params:
        params["measure"]["pitch_range"] = "75:500"
        params["run"]["models"] = ["reference"]
    with (root / "corrections.csv").open("a") as file:
        file.write("5001,,exclude,,a door\n5002,a_n,trim,0 to 0.35,a cough\n5003,,age,33,typo\n")
    for expected_message in ("corrections.csv has changed", "is out of date"):
        with pytest.raises(svdcurate.WorkspaceError, match=expected_message):
            svdcurate.methods(workspace=root)
        with pytest.raises(svdcurate.WorkspaceError, match=expected_message):
            svdcurate.describe("pathological", workspace=root)
        run_stages(root, *CURATION_STAGES)

    run_stages(root, *DOWNSTREAM_STAGES)
    text = svdcurate.methods(workspace=root)
    assert "We excluded 1 further recording (excluded by the user: 1)." in text
    assert "1 recording trimmed and 1 recording given corrected speaker data." in text
    assert "within 75–500 Hz" in text
    assert "The classifier reference is a regularized linear model" in text
    assert "It was given /a/ at normal pitch." in text
    assert "Baselines" not in text
    assert "door" not in text
