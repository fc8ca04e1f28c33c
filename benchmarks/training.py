"""Compare the CPU time of training on one core with plain torch and scikit-learn."""

import os
from unittest.mock import patch

import numpy as np
import torch
from sklearn.mixture import GaussianMixture

from benchmarks.common import measure_cpu_seconds, print_table
from benchmarks.workspaces import create_sample_workspace
from svdcurate.analysis.experiments import silva
from svdcurate.analysis.experiments.protocols import ExperimentInputs
from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.io.tables.parquet import read_table
from svdcurate.models import networks
from svdcurate.models.base import RecordingTables, TrainingConfig, TrainingSet
from svdcurate.models.estimators import gmm, mlp
from svdcurate.models.settings import get_model_settings

FRAME_COUNT = 20_000
COMPONENT_COUNT = 64


def fit_plain_torch_network(training_set, settings):
    """Train one torch module per restart, with the same optimizer and early stopping."""
    x = torch.tensor(training_set.x, dtype=torch.float32)
    y = torch.tensor(training_set.y, dtype=torch.float32)
    is_val = torch.tensor(training_set.is_val)
    for _ in range(settings.restarts):
        network = torch.nn.Sequential(
            torch.nn.Linear(x.shape[1], 8), torch.nn.Sigmoid(), torch.nn.Linear(8, 1)
        )
        optimizer = torch.optim.Rprop(network.parameters(), lr=0.03)
        best_loss = np.inf
        epochs_without_improvement = 0
        for _ in range(settings.epochs):
            optimizer.zero_grad()
            losses = (network(x)[:, 0] - y) ** 2
            losses[~is_val].mean().backward()
            optimizer.step()
            val_loss = losses[is_val].mean().item()
            if val_loss < best_loss:
                best_loss = val_loss
                epochs_without_improvement = 0
            else:
                epochs_without_improvement += 1
            if epochs_without_improvement == settings.patience:
                break


def run_silva_unbatched(inputs):
    """Run Silva's experiment with one network per batch."""
    with patch.object(networks, "_MAX_BATCH_ROWS", 1):
        silva.run(inputs)


def load_experiment_inputs(workspace):
    """Return the ExperimentInputs of `workspace`, without frames."""
    features = drop_duplicate_recordings(read_table(workspace.features_file))
    return ExperimentInputs(
        RecordingTables(features),
        read_table(workspace.sessions_file),
        CorpusInfo.load(workspace.corpus_file).labels,
        read_table(workspace.split_assignment_file),
        workspace.params,
    )


def load_standardized_frames(workspace):
    """Return FRAME_COUNT random MFCC frames with zero mean and unit variance."""
    frames = read_table(workspace.frames_file).filter(like="mfcc_")
    frames = frames.sample(FRAME_COUNT, random_state=0)
    return np.ascontiguousarray((frames - frames.mean()) / frames.std(), np.float32)


def create_synthetic_training_set():
    """Return 300 rows of 27 Gaussian features in two classes. The last 60 are for validation."""
    row_indices = np.arange(300)
    y = row_indices % 2
    x = np.random.default_rng(0).normal(size=(300, 27)) + 0.3 * y[:, None]
    return TrainingSet(x, y, row_indices >= 240, row_indices, ["x"] * 27)


def time_comparison(job, run_job, baseline, run_baseline):
    """Return a table row with the CPU times of `run_job` and `run_baseline`."""
    seconds = measure_cpu_seconds(run_job)
    baseline_seconds = measure_cpu_seconds(run_baseline)
    ratio = baseline_seconds / seconds
    return job, f"{seconds:.2f}", baseline, f"{baseline_seconds:.2f}", f"{ratio:.1f}"


def main():
    """Print the CPU times of Silva's experiment, of the MLP and of the GMM."""
    with create_sample_workspace("split") as (workspace, description):
        inputs = load_experiment_inputs(workspace)
        frames = load_standardized_frames(workspace)
    training_set = create_synthetic_training_set()
    config = TrainingConfig(get_model_settings(inputs.params, "mlp"), inputs.params.limits, 0)
    sklearn_mixture = GaussianMixture(
        COMPONENT_COUNT, covariance_type="diag", tol=0.01, reg_covar=0.01
    )

    original_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(original_cores)])
    # Exclude torch's lazy imports from the timing.
    fit_plain_torch_network(training_set, config.settings)
    mlp.NETWORK.fit([training_set], config)
    rows = [
        time_comparison(
            "Silva's full grid",
            lambda: silva.run(inputs),
            "one network at a time",
            lambda: run_silva_unbatched(inputs),
        ),
        time_comparison(
            "20 MLPs on 300 SYNTHETIC rows",
            lambda: mlp.NETWORK.fit([training_set], config),
            "torch.nn with torch.optim",
            lambda: fit_plain_torch_network(training_set, config.settings),
        ),
        time_comparison(
            f"{COMPONENT_COUNT} Gaussians on {FRAME_COUNT:,} frames",
            lambda: gmm.fit_mixture(frames, COMPONENT_COUNT),
            "scikit-learn, same tolerance",
            lambda: sklearn_mixture.fit(frames),
        ),
    ]
    os.sched_setaffinity(0, original_cores)
    header = ("Job", "s", "Baseline", "s", "Ratio")
    print_table(f"CPU time of training, on {description}", header, rows)
