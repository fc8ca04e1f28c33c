"""Execution of one step or stage in this process, or of the pipeline through DVC."""

import logging
from collections.abc import Sequence
from importlib import import_module

from svdcurate.errors import UsageError, WorkspaceError, format_unknown_value
from svdcurate.io.yaml import read_validated_yaml_text
from svdcurate.pipeline.graph import PER_COHORT_STEPS, RELEASE_SOURCE_STAGES, STAGES, STEPS
from svdcurate.pipeline.preparation import prepare_run
from svdcurate.pipeline.run_summary import format_run_summary
from svdcurate.workspace.dvc import run_dvc, run_dvc_streaming
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.pipeline.output_store import purge_stored_outputs
lazy from svdcurate.pipeline.upgrade import require_no_private_paths, require_upgraded
lazy from svdcurate.workspace.dvc_cache import record_output_hashes

logger = logging.getLogger(__name__)

# Options of `dvc repro`.
_NO_RUN_OPTIONS = {"-h", "--help", "--dry"}
_QUIET_OPTIONS = {"-q", "--quiet"}
_FORCE_OPTIONS = {"-f", "--force"}


def run_stage(workspace: Workspace, name: str) -> None:
    """Run the steps of the stage `name` in order, the per-cohort steps once for each cohort."""
    if name == "fingerprint":  # it has no steps
        import_module("svdcurate.pipeline.fingerprint").write_fingerprints(workspace)
        return
    if name not in STAGES:
        raise UsageError(format_unknown_value("stage", name, STAGES))
    stages = STAGES if workspace.params.source.has_audio else STAGES | RELEASE_SOURCE_STAGES
    require_upgraded(workspace)
    require_no_private_paths(workspace)  # `dvc repro --single-item` skips the stage fingerprint
    with record_output_hashes(workspace):
        for step in stages[name]:
            if step in PER_COHORT_STEPS:
                for cohort in workspace.params.run.cohorts:
                    run_step(workspace, step, [cohort])
            else:
                run_step(workspace, step, [])


def run_step(workspace: Workspace, name: str, arguments: Sequence[str]) -> None:
    """Call `run_step` of the module `stages.NAME` with `workspace` and `arguments`."""
    if name not in STEPS:
        raise UsageError(format_unknown_value("step", name, STEPS))
    require_upgraded(workspace)
    import_module(f"svdcurate.pipeline.stages.{name}").run_step(workspace, *arguments)


def reproduce_pipeline(workspace: Workspace, arguments: Sequence[str]) -> None:
    """Run `dvc repro` with `arguments` under the workspace's lock, and log a summary."""
    is_dry_run = not _NO_RUN_OPTIONS.isdisjoint(arguments)
    with workspace.acquire_lock(), prepare_run(workspace, is_dry_run=is_dry_run):
        read_validated_yaml_text(workspace.root / "dvc.yaml")  # DVC does not limit YAML aliases
        if _FORCE_OPTIONS.intersection(arguments) and not is_dry_run:
            purge_stored_outputs(workspace)
        if _QUIET_OPTIONS.intersection(arguments):
            # DVC's --quiet also suppresses errors, so capture its output instead.
            dvc_arguments = [argument for argument in arguments if argument not in _QUIET_OPTIONS]
            run_dvc(workspace.root, "repro", *dvc_arguments)
            return
        exit_status = run_dvc_streaming(workspace.root, "repro", *arguments)
        if exit_status:
            message = (
                "The pipeline stopped with the error above. Completed stages are kept, so fix the "
                "error and run `svdcurate repro` again."
            )
            if arguments:
                message += f" The stages are {', '.join(STAGES)}."
            raise WorkspaceError(message)
    if is_dry_run:
        return
    is_full_run = all(argument.startswith("-") for argument in arguments)
    if is_full_run and workspace.report_file.exists():
        logger.info(format_run_summary(workspace))
    else:
        logger.info(
            f"\nWrote those stages' outputs in {workspace.data_directory}. "
            "`svdcurate repro` runs the remaining stages."
        )
