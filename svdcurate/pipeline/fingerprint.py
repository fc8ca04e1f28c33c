"""The stage that always runs. It hashes the installed code and the inputs that DVC cannot track."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from svdcurate.corpora.workspace_source import compute_source_state
from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.curation.digests import compute_shareable_digest
from svdcurate.curation.outliers.reuse import find_stored_limits_directory
from svdcurate.features.registry import get_feature_groups
from svdcurate.io.files import write_text
from svdcurate.io.fingerprint import compute_package_fingerprint
from svdcurate.models.settings import parse_models_section
from svdcurate.pipeline.graph import STAGES
from svdcurate.pipeline.model_fingerprints import compute_external_model_fingerprints
from svdcurate.pipeline.retries import retry_failed_reads
from svdcurate.pipeline.upgrade import require_prepared
from svdcurate.releases.external import compute_external_release_states
from svdcurate.releases.previous import compute_releases_state
from svdcurate.workspace.paths import EXPERIMENTS, Workspace
from svdcurate.workspace.repair import remove_corrupt_cache_objects


def write_fingerprints(workspace: Workspace) -> None:
    """Write a fingerprint file per stage. DVC reruns a stage when its file changes."""
    require_prepared(workspace)
    _validate_params(workspace)
    remove_corrupt_cache_objects(workspace.main_root)  # before DVC restores an output from one
    package_fingerprint = compute_package_fingerprint()
    fingerprints = {stage: [package_fingerprint] for stage in STAGES}
    fingerprints["cure"] += [
        compute_shareable_digest(workspace, compute_source_state(workspace)),
        retry_failed_reads(workspace),
        _hash_corrections(workspace),
    ]

    fingerprints["split"].append(compute_releases_state(workspace))
    if limits_directory := find_stored_limits_directory(workspace):
        fingerprints["split"].append(_hash_files(limits_directory.glob("*.json")))

    # DVC compares mappings without their order, but the order of `classes` sets the class indices.
    for cohort in workspace.params.cohorts.values():
        fingerprints["split"] += cohort.class_names

    fingerprints["baseline"] += compute_external_model_fingerprints(workspace)
    fingerprints["baseline"] += compute_external_release_states(workspace)

    experiment_files = [workspace.get_experiment_file(name) for name in EXPERIMENTS]
    fingerprints["report"].append(_hash_files(path for path in experiment_files if path.exists()))

    for stage, lines in fingerprints.items():
        write_text(workspace.fingerprints_directory / stage, "\n".join([*lines, ""]))


def _hash_corrections(workspace: Workspace) -> str:
    """Return a hash of corrections.csv, of the correction log, and of the result of their merge."""
    log = CorrectionLog(workspace)
    file_hashes = [workspace.corrections_hash, log.compute_merged_hash()]
    hashes = " ".join([*file_hashes, *log.get_fingerprint_inputs()])
    if not log.key:
        return hashes
    # dvc.lock is in git, and an unkeyed hash of a short file can be brute-forced.
    return log.key.derive_bytes(f"corrections {hashes}").hex()


def _hash_files(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def _validate_params(workspace: Workspace) -> None:
    """Raise UsageError for an invalid model or measure in params.yaml."""
    parse_models_section(workspace.params, workspace.params_file)
    for section in ("limits", "screening"):
        key = f"{workspace.params_file}, {section}.measures"
        workspace.load_schema("features").validate_measure_names(
            getattr(workspace.params, section).measures, get_feature_groups(), key
        )
