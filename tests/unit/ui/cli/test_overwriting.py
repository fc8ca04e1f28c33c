"""Commands overwrite only an unchanged previous output."""

from pathlib import Path

import pandas as pd
import pytest

from svdcurate import SvdcurateError, UsageError
from svdcurate.io.tables.export import EXPORT_SUFFIXES, export_table
from svdcurate.ui.cli import app
from svdcurate.ui.cli.output import emit_findings, emit_table
from svdcurate.ui.cli.overwriting import validate_output_path
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

MEASURES = pd.DataFrame({"file": ["recording0.flac"], "hnr_db": [20.5], "flags": [""]})
USER_CONTENT = "user data"
PROTECTED_FILES = [
    "x.json",
    "m.json",
    "t.csv",
    "audio/speakers.csv",
    "recording.csv",
    "release/manifest.json",
    "release/features.parquet",
    "dvc.yaml",
    "corrections.csv",
    "data/splits/paralysis.parquet",
    "data/results/metrics.json",
    "labels.csv",
]


@pytest.fixture(autouse=True)
def _isolate_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "svdcurate.ui.cli.overwriting.user_cache_path", lambda name: tmp_path / name
    )


@pytest.fixture
def workspace_files():
    """Make the current directory a workspace with PROTECTED_FILES and links to some of them."""
    for path in map(Path, PROTECTED_FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(USER_CONTENT)
    template = (TEMPLATE_DIRECTORY / "params.yaml").read_text(encoding="utf-8")
    params = template.replace("metadata: null", "metadata: labels.csv")
    Path("params.yaml").write_text(params, encoding="utf-8")
    Path("link.json").symlink_to("x.json")
    Path("hard.json").hardlink_to("x.json")
    Path("audio/recording.wav").symlink_to("../recording.csv")
    Path("release_link").symlink_to("release")


@pytest.mark.slow
@pytest.mark.usefixtures("workspace_files")
@pytest.mark.parametrize(
    "command",
    [
        "audit x.json -o x.json",
        "audit x.json -o link.json",
        "audit link.json -o hard.json",
        "audit x.json --metadata m.json -o m.json",
        "audit x.json -o data/results/metrics.json",
        "measure t.csv -o t.csv",
        "measure audio -o audio/speakers.csv",
        "measure audio -o recording.csv",
        "diff release release -o release/manifest.json",
        "diff release release -o release_link/new.json",
        "check t.csv --release release -o release/features.parquet",
        "check audio --metadata t.csv --treated t.csv",
        "check t.csv -o new.csv --treated new.csv",
        "query -o corrections.csv",
        "query -o labels.csv",
        "query -o data/splits/paralysis.parquet",
    ],
)
def test_command_rejects_protected_output_path(command):
    with pytest.raises(SvdcurateError, match="overwritten"):
        app(command.split(), standalone_mode=False)
    assert {Path(name).read_text() for name in PROTECTED_FILES} == {USER_CONTENT}


@pytest.mark.usefixtures("workspace_files")
def test_validate_output_path_accepts_only_previous_output_in_input_directory():
    output = Path("audio/measures.csv")
    inputs = [Path("audio")]
    validate_output_path(output, inputs=inputs)
    emit_table(pd.DataFrame({"file": ["a.wav"], "hnr_db": [20]}), output, [])
    validate_output_path(output, inputs=inputs)
    output.write_text("file,sex\na.wav,f\n")
    with pytest.raises(SvdcurateError, match="not an unchanged output"):
        validate_output_path(output, inputs=inputs)


@pytest.mark.parametrize(
    "command",
    [
        "measure recording0.flac -o visits.csv",
        "segment recording0.flac -o visits.xlsx",
        "indices recording0.flac -o visits.parquet",
        "check recording0.flac -o visits.html",
        "check recording0.flac --treated visits.csv",
        "predict recording0.flac --release r -o visits.json",
        "query -o visits.csv",
        "describe -o visits.md",
        "score p.csv --release r --cohort c -o visits.json",
        "audit split.csv -o visits.json",
        "diff 1.0.0 1.1.0 -o visits.json",
    ],
)
def test_command_preserves_user_file_outside_workspace(command):
    output = Path(command.split()[-1])
    output.write_text("file,speaker_id,flags\nrecording0.flac,P1,\n")
    with pytest.raises(UsageError, match="not an unchanged output"):
        app(command.split(), standalone_mode=False)
    assert output.read_text() == "file,speaker_id,flags\nrecording0.flac,P1,\n"


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_validate_output_path_accepts_output_until_it_is_edited(suffix):
    output = Path(f"measures{suffix}")
    emit_table(MEASURES, output, [])
    validate_output_path(output)
    export_table(MEASURES.assign(rating=2), output)
    with pytest.raises(UsageError, match="not an unchanged output"):
        validate_output_path(output)


def test_validate_output_path_accepts_previous_findings():
    emit_findings({"leak": False}, "", Path("audit.json"))
    validate_output_path(Path("audit.json"))


def test_validate_output_path_accepts_empty_file():
    Path("reserved.csv").touch()
    validate_output_path(Path("reserved.csv"))
