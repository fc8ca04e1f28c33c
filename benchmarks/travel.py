"""Evaluate models on corpora and sites that they were not trained on: SVD, PVQD and VOICED."""

import json
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.common import find_sample_directory, print_table
from benchmarks.workspaces import run_command
from svdcurate.io.yaml import dump_yaml, read_yaml
from svdcurate.workspace.paths import Workspace

CORPORA = ("svd", "pvqd", "voiced")
VERSION = "1.0.0"
COHORT = "pathological"
RATING = "cape_v_severity"
VOICE_MODELS = ("reference", "mlp", "timbre")


def build_workspace(root, sources, models, cohort=COHORT, **param_overrides):
    """Create a workspace at `root` from `sources`, train `models` on `cohort`, and return it."""
    source_options = [f"--source={source}" for source in sources]
    run_command(root.parent, "init", root.name, *source_options)
    workspace = Workspace(root)
    params = read_yaml(workspace.params_file) | param_overrides
    params["run"] = {"cohorts": [cohort], "models": list(models)}
    workspace.params_file.write_text(dump_yaml(params))
    run_command(root, "repro")
    return workspace


def read_model_scores(path, cohort=COHORT):
    """Return the scores of `cohort` in the JSON file `path`, by model name."""
    return json.loads(path.read_text())["cohorts"][cohort]["models"]


def format_metric(metrics, name, decimals=2):
    """Return the value of `name` in `metrics` with its confidence interval."""
    value, low, high = (metrics[name + suffix] for suffix in ("", "_low", "_high"))
    return f"{value:.{decimals}f} ({low:.{decimals}f}–{high:.{decimals}f})"


def print_svd_scores(workspace):
    """Print the scores of the SVD sample's models, within the sample and on PVQD's ratings."""
    scores = read_model_scores(workspace.details_file)
    tested_on = json.loads(workspace.tested_on_file.read_text())
    pvqd_scores = tested_on["releases"]["pvqd"]["cohorts"][COHORT]["models"]
    rows = []
    for model in (*VOICE_MODELS, "age_sex", "room", "date"):
        simulated_room = scores[model]["elsewhere"]
        rho = ""
        if model in VOICE_MODELS:
            rho = format_metric(pvqd_scores[model]["ratings"][RATING], "rho")
        uar = format_metric(scores[model]["folds"], "uar")
        auc = format_metric(scores[model]["beyond_room"], "auc")
        changed_decisions = f"{simulated_room['changed']} of {simulated_room['speakers']}"
        rows.append((model, uar, auc, changed_decisions, rho))
    header = ("Model", "UAR", "AUC beyond the room", "Decisions changed", "PVQD, rho")
    print_table("Trained on the SVD sample", header, rows)


def print_held_out_corpus_scores(root, releases):
    """Pool `releases` in a workspace at `root`, and print the AUC of each held-out corpus."""
    workspace = build_workspace(root, releases, ["blind", *VOICE_MODELS])
    scores = read_model_scores(workspace.details_file)
    rows = []
    for model in (*VOICE_MODELS, "age_sex"):
        corpus_metrics = [scores[model]["held_out_corpus"][name] for name in CORPORA]
        aucs = [format_metric(metrics, "auc") for metrics in corpus_metrics]
        mean_auc = fmean(metrics["auc"] for metrics in corpus_metrics)
        test_auc = format_metric(scores[model]["test"], "auc")
        rows.append((model, *aucs, f"{mean_auc:.2f}", test_auc))
    schemes = scores["reference"]["held_out_corpus"] | {"test": scores["reference"]["test"]}
    pair_counts = {name: metrics["cases"] for name, metrics in schemes.items()}
    header = ("Model", *CORPORA, "Mean", "Test set")
    print_table(f"AUC of pooled corpora, with these pair counts: {pair_counts}", header, rows)


def print_severity_scores(root, release):
    """Train `reference` on the severity ratings of PVQD's `release`, and print its metrics."""
    cohorts = {"severity": {"rating": RATING}}
    workspace = build_workspace(root, [release], ["reference"], "severity", cohorts=cohorts)
    scores = read_model_scores(workspace.rating_scores_file, "severity")["reference"]
    rows = []
    for scheme in ("site_left_out", "folds", "test"):
        metrics = scores[scheme]
        rho = format_metric(metrics, "rho")
        mae = format_metric(metrics, "mae", decimals=1)
        rows.append((scheme, metrics["speakers"], rho, mae, format_metric(metrics, "r2")))
    print_table(f"{RATING} from PVQD's /a/", ("Scheme", "Speakers", "rho", "MAE", "R2"), rows)


def main():
    """Release the three corpora, and print the scores of their models."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        releases = {name: directory / name / "releases" / VERSION for name in CORPORA}
        for name in ("pvqd", "voiced"):
            build_workspace(directory / name, [sample_directory.parent / name], ["blind"])
            run_command(directory / name, "release", VERSION)
        models = ["blind", *VOICE_MODELS]
        tested_on = {"pvqd": str(releases["pvqd"])}
        svd = build_workspace(directory / "svd", [sample_directory], models, tested_on=tested_on)
        run_command(svd.root, "release", VERSION)
        print_svd_scores(svd)
        print_held_out_corpus_scores(directory / "pooled", releases.values())
        print_severity_scores(directory / "severity", releases["pvqd"])
