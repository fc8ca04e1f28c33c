"""The step that trains every model on every cohort, or restores its stored results."""

import logging
from collections import defaultdict
from itertools import product
from typing import NamedTuple

from svdcurate.io.console import pluralize, track_progress
from svdcurate.io.parallel import map_in_processes
from svdcurate.models.embeddings.extraction import prune_embedding_cache
from svdcurate.models.registry import get_declaration
from svdcurate.pipeline.augmentation import prepare_augmentation
from svdcurate.pipeline.output_store import StoreNamespace, open_output_store
from svdcurate.pipeline.training import run_training_jobs
from svdcurate.pipeline.training_jobs import TrainingJob, WorkspaceTables, attach_embeddings
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_MIN_ROWS_FOR_WORKERS = 600  # training on fewer rows is faster than starting a worker process
_FRAME_MODEL_COST_FACTOR = 3  # training time per row, relative to the other models

type _Batch = list[tuple[TrainingJob, str]]  # each job with the key of its stored results


class _BatchKey(NamedTuple):
    """The identifier of the jobs that run in one process.

    Frame models are grouped by cohort, so its frames load once. Other models are grouped by
    plug-in, so its libraries load once.
    """

    uses_frames: bool
    name: str  # the cohort's name if `uses_frames`, and otherwise the plug-in's


def run_step(workspace: Workspace, *cohort_and_plug_in: str) -> None:
    """Train or restore all models, or only those of the given cohort and plug-in name."""
    params = workspace.params
    tables = WorkspaceTables(workspace)
    if cohort_and_plug_in:
        requested_jobs = [(cohort_and_plug_in[0], cohort_and_plug_in[1])]
    else:
        requested_jobs = list(product(params.run.cohorts, params.run.models))
    prune_embedding_cache(workspace, tables.recordings["audio_hash"])

    batches: dict[_BatchKey, _Batch] = defaultdict(list)
    with open_output_store(workspace, StoreNamespace.MODELS) as store:
        store_keys = []
        for job in _build_jobs(tables, requested_jobs):
            store_key = tables.compute_job_key(job)
            store_keys.append(store_key)
            directory = workspace.get_models_directory(job.cohort, job.plug_in_name)
            if not store.restore_files(store_key, directory):
                name = job.cohort if job.uses_frames else job.plug_in_name
                batches[_BatchKey(job.uses_frames, name)].append((job, store_key))
        store.prune_unused(store_keys)
    outdated_jobs = [job for batch in batches.values() for job, _ in batch]
    _run_batches(workspace, batches, outdated_jobs)
    trained_count = sum(not job.scores_header["skipped"] for job in outdated_jobs)
    cached_count = len(requested_jobs) - len(outdated_jobs)
    logger.info(f"Trained {pluralize(trained_count, 'model')}; {cached_count} were up to date.")


def _build_jobs(tables: WorkspaceTables, requested: list[tuple[str, str]]) -> list[TrainingJob]:
    """Return the job of each `requested` (cohort, plug-in name) pair, with all its inputs."""
    jobs = []
    for cohort, plug_in_name in requested:
        job = tables.build_job(cohort, plug_in_name)
        if "embeddings" in get_declaration(plug_in_name).inputs:
            # Encoding in the main process can distribute the recordings over all cores.
            job = attach_embeddings(job, tables.workspace)
        jobs.append(job)
    for name, reason in dict.fromkeys(item for job in jobs for item in job.unavailable.items()):
        logger.warning(f"Skipped {name}: {reason}.")
    attach_augmented_tables = prepare_augmentation(tables.workspace, jobs)
    return list(map(attach_augmented_tables, jobs))


def _run_batches(
    workspace: Workspace, batches: dict[_BatchKey, _Batch], jobs: list[TrainingJob]
) -> None:
    """Run `batches`, which consist of `jobs`, in descending order of estimated training time."""
    row_counts = {key: sum(len(job.split) for job, _ in batch) for key, batch in batches.items()}
    if len(batches) > 1 and sum(row_counts.values()) >= _MIN_ROWS_FOR_WORKERS:
        process_count = workspace.params.workers.jobs
        thread_count = 1
    else:
        process_count = 1
        thread_count = workspace.params.workers.jobs

    def estimate_cost(key: _BatchKey) -> int:
        return row_counts[key] * (_FRAME_MODEL_COST_FACTOR if key.uses_frames else 1)

    batch_keys = sorted(batches, key=estimate_cost, reverse=True)
    calls = [(workspace.root, batches[key], thread_count) for key in batch_keys]
    preload_modules = sorted(
        {name for job in jobs for name in get_declaration(job.plug_in_name).preload_modules}
    )
    with track_progress("Training", len(calls)) as advance:
        for _ in map_in_processes(run_training_jobs, calls, process_count, preload_modules):
            advance(1)
