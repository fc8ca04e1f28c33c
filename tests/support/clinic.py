"""A small synthetic corpus in the SVD layout, from which a workspace is built in seconds."""

import numpy as np
import pandas as pd
import soundfile

from svdcurate.pipeline.graph import STAGES
from svdcurate.pipeline.init import init_workspace
from svdcurate.pipeline.runner import run_stage
from svdcurate.releases.build import build_release
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import (
    disable_figures,
    edit_params,
    make_vowel,
    read_output_table,
    run_stages,
)
from tests.support.in_process import use_in_process_pipeline

FIRST_SESSION_ID = 5001
FIRST_SPEAKER_ID = 7001
SAMPLE_RATE = 16_000
FREE_TEXT_DIAGNOSIS = "Schwellung seit Ostern"


def make_sessions(count, seed=0):
    """Return the metadata of `count` single-session speakers, alternately healthy and patients."""
    rng = np.random.default_rng(seed)
    indices = np.arange(count)
    is_patient = indices % 2 == 1
    recording_dates = pd.Timestamp("1998") + pd.to_timedelta(rng.integers(0, 900, count), "D")
    ages = pd.to_timedelta(rng.integers(30 * 365, 38 * 365, count), "D")
    labels = np.array(["Laryngitis", "Rekurrensparese", "Laryngitis", "Laryngitis, Leukoplakie"])
    return pd.DataFrame(
        {
            "AufnahmeID": FIRST_SESSION_ID + indices,
            "AufnahmeTyp": np.where(is_patient, "p", "n"),
            "AufnahmeDatum": recording_dates.strftime("%Y-%m-%d"),
            "Diagnose": "",
            "SprecherID": FIRST_SPEAKER_ID + indices,
            "Geburtsdatum": (recording_dates - ages).strftime("%Y-%m-%d"),
            "Geschlecht": np.where(indices % 4 < 2, "w", "m"),
            "Pathologien": np.where(is_patient, labels[indices // 4 % 4], ""),
        }
    )


def write_corpus(directory, metadata):
    """Write `metadata` as summary.csv, and a short /a/ for each of its sessions without one."""
    directory.mkdir(parents=True, exist_ok=True)
    metadata.to_csv(directory / "summary.csv", index=False)
    for session in metadata.itertuples():
        path = directory / f"{session.AufnahmeID}-a_n.wav"
        if path.exists():
            continue
        rng = np.random.default_rng(session.AufnahmeID)
        hoarseness = rng.uniform(0.5, 1.5) * (2 if session.AufnahmeTyp == "p" else 1)
        f0_hz = rng.uniform(0.9, 1.1) * (210 if session.Geschlecht == "w" else 120)
        samples = make_vowel(
            f0_hz,
            sample_rate=SAMPLE_RATE,
            duration_s=0.4,
            seed=session.AufnahmeID,
            jitter_pct=0.4 * hoarseness,
            shimmer_pct=2 * hoarseness,
            hnr_db=28 - 4 * hoarseness,
        )
        soundfile.write(path, samples, SAMPLE_RATE)
    return directory


@use_in_process_pipeline()
def create_workspace(root, source, *, cohorts=("pathological",), models=("blind",)):
    """Initialize a workspace for `source` with a minimal training setup, and return `root`."""
    init_workspace(root, source=str(source), metadata=None)
    with edit_params(root) as params:
        params["run"].update(cohorts=list(cohorts), models=list(models))
        params["split"].update(repeats=1, folds=3)
    return root


def write_corrections(root, *corrections):
    """Overwrite corrections.csv with the CSV lines `corrections`."""
    rows = ["session_id,utterance,action,value,reason", *corrections]
    (root / "corrections.csv").write_text("\n".join(rows))


def run_curation(root, *corrections):
    """Run the curation steps with only `corrections` in corrections.csv.

    Return the feature table and a dict of the exclusion reasons, both by `recording_id`.
    """
    write_corrections(root, *corrections)
    run_stages(root, "index", "measure", "cure")
    features = read_output_table(root, "cured/features").set_index("recording_id")
    exclusions = read_output_table(root, "cured/exclusions").set_index("recording_id")
    return features, exclusions["reason"].to_dict()


@use_in_process_pipeline()
def run_all_stages(root):
    """Run every stage without DVC and without figures, and return `root`."""
    with disable_figures():
        for stage in ("fingerprint", *STAGES):
            run_stage(Workspace(root), stage)
    return root


@use_in_process_pipeline()
def create_local_release(root, directory=None):
    """Run every stage, write version 1.0.0 without committing it, and return its directory."""
    if directory is None:
        directory = root / "releases/1.0.0"
    run_all_stages(root)
    build_release(Workspace(root), "1.0.0", directory)
    return directory
