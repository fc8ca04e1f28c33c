"""Training of one plug-in's models on one cohort, and storage of the results."""

import shutil
from pathlib import Path

import pandas as pd

from svdcurate.features.registry import select_model_inputs
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.parquet import read_table, write_table
from svdcurate.io.tables.validation import expand_column_patterns
from svdcurate.models.base import (
    Estimator,
    RecordingTables,
    TrainingConfig,
    describe_uninformative_covariates,
    get_estimator,
)
from svdcurate.models.evaluation import evaluate_estimator
from svdcurate.models.registry import get_declaration, is_user_estimator
from svdcurate.models.settings import get_model_settings
from svdcurate.models.stored_model import Model
from svdcurate.models.target import Target, TargetKind
from svdcurate.models.tasks import Task
from svdcurate.models.tasks.base import ModelScores
from svdcurate.models.user_estimators import build_user_estimator
from svdcurate.models.user_modules import add_workspace_to_sys_path
from svdcurate.pipeline.output_store import StoreNamespace, open_output_store
from svdcurate.pipeline.training_jobs import TrainingJob
from svdcurate.workspace.paths import Workspace

_TARGET_DESCRIPTIONS: dict[TargetKind, str] = {
    "binary": "cases and controls",
    "multiclass": "named classes",
    "rating": "a rating",
}


def run_training_jobs(root: Path, jobs: list[tuple[TrainingJob, str]], thread_count: int) -> None:
    """Run `jobs`, and store each result under its key. All must use the same frames, or none."""
    workspace = Workspace(root)
    frames = None
    for job, key in jobs:
        output_directory = workspace.get_models_directory(job.cohort, job.plug_in_name)
        shutil.rmtree(output_directory, ignore_errors=True)
        if job.uses_frames and job.utterances and frames is None:
            frames = _read_frames(job.table, workspace)
        scores, skip_reasons = _train_models(workspace, job, frames, thread_count)
        results = {
            "format": FORMAT_VERSION,
            **job.scores_header,
            "models": scores,
            "unavailable": skip_reasons,
        }
        write_json(output_directory / "scores.json", results)
        with open_output_store(workspace, StoreNamespace.MODELS) as store:
            store.save_files(key, list(output_directory.iterdir()))


def _read_frames(recordings: pd.DataFrame, workspace: Workspace) -> pd.DataFrame:
    frames = read_table(workspace.frames_file)
    return frames[frames["audio_hash"].isin(recordings["audio_hash"])]


def _describe_unsupported_target(target: Target) -> str:
    return f"it does not predict {_TARGET_DESCRIPTIONS[target.kind]}"


def _load_estimator(workspace: Workspace, name: str, target: Target) -> Estimator:
    if not is_user_estimator(name):
        return get_estimator(name, target.kind)
    add_workspace_to_sys_path(workspace)
    feature_names = select_model_inputs(workspace.load_schema("features").columns)
    return build_user_estimator(name, feature_names, get_model_settings(workspace.params, name))


def _train_models(
    workspace: Workspace, job: TrainingJob, frames: pd.DataFrame | None, thread_count: int
) -> tuple[dict[str, ModelScores], dict[str, str]]:
    """Train the models of `job`, and store them and their predictions.

    Return the scores by model, and the reason for each model that has none.
    """
    declaration = get_declaration(job.plug_in_name)
    synthetic = job.scores_header["synthetic"]
    if job.scores_header["skipped"]:
        return {}, {}
    if job.task.target.kind not in declaration.targets:
        return {}, dict.fromkeys(declaration.names, _describe_unsupported_target(job.task.target))
    if not job.utterances:
        missing_input = "embeddings" if "embeddings" in declaration.inputs else "MFCC frames"
        reason = f"too few recordings have {missing_input}"
        return {}, dict.fromkeys(declaration.names, reason) | job.unavailable

    params = workspace.params
    output_directory = workspace.get_models_directory(job.cohort, job.plug_in_name)
    settings = get_model_settings(params, job.plug_in_name)
    target = job.task.target
    config = TrainingConfig(settings, params.limits, params.seed, thread_count, target)
    split_recordings = job.table[job.table["session_id"].isin(job.split["session_id"])]
    scores = {}
    predictions = {}
    skip_reasons = dict(job.unavailable)
    for name in declaration.names:
        if name in skip_reasons:
            continue
        estimator = _load_estimator(workspace, name, target)
        if target.kind not in estimator.targets:
            skip_reasons[name] = _describe_unsupported_target(target)
            continue
        if declaration.is_confound_baseline:
            skip_reason = describe_uninformative_covariates(estimator, split_recordings)
            if skip_reason:
                skip_reasons[name] = skip_reason
                continue
        evaluation = evaluate_estimator(
            job.task,
            estimator,
            RecordingTables(job.table, frames),
            job.utterances,
            job.split,
            config,
            unmatched=job.unmatched,
            augmented=job.augmented,
            corpus_names=job.corpus_names,
        )
        # A user's estimator would require a pickle, and data/models may be pushed to a remote.
        is_storable = not is_user_estimator(name) and name not in declaration.private_names
        if evaluation.fitted is not None and is_storable:
            optional = tuple(
                covariate
                for covariate in estimator.covariates
                if split_recordings[covariate].isna().any()
            )
            model = Model(
                name, tuple(job.utterances), evaluation.fitted, synthetic, optional, target
            )
            model.save(output_directory / f"{name}.safetensors")
        scores[name] = evaluation.scores
        predictions[name] = evaluation.predictions
    predictions_path = output_directory / "predictions.parquet"
    _write_predictions(workspace, job.task, predictions, predictions_path, synthetic=synthetic)
    return scores, skip_reasons


def _write_predictions(
    workspace: Workspace,
    task: Task,
    predictions: dict[str, pd.DataFrame],
    path: Path,
    *,
    synthetic: bool,
) -> None:
    """Write `predictions`, keyed by model name, as one table. Write nothing if it is empty."""
    if not predictions:
        return
    tables = [table.assign(model=name, synthetic=synthetic) for name, table in predictions.items()]
    schema = workspace.load_schema(task.predictions_schema)
    table = pd.concat(tables, ignore_index=True)
    # The columns that only define subgroups, such as `age`, are not stored.
    stored_columns = table.columns.intersection(list(expand_column_patterns(schema, list(table))))
    write_table(table[stored_columns], path, schema, synthetic=synthetic)
