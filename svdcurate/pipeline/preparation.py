"""The changes that `svdcurate repro` makes before and after DVC runs, and that no stage may make.

These are upgrades, edits of params.yaml and corrections.csv, git commits, and purging the caches.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from svdcurate.errors import SvdcurateError
from svdcurate.io.audio.archive import read_size_and_signature
from svdcurate.io.files import write_text
from svdcurate.io.fingerprint import PACKAGE_ROOT
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.curation.corrections.log import CorrectionLog
lazy from svdcurate.curation.privacy.keys import load_key
lazy from svdcurate.models.settings import parse_models_section
lazy from svdcurate.pipeline.migrations.format2 import migrate_key
lazy from svdcurate.pipeline.upgrade import upgrade_workspace
lazy from svdcurate.pipeline.withdrawal_purge import purge_withdrawn_data

_SIGNATURE_FILE_NAME = "prepared"
# The files that `prepare_workspace` reads, relative to the workspace.
_INPUT_PATTERNS = (
    "params.yaml", "dvc.yaml", "corrections.csv", "schemas/*", "data/README.md", "sealed/*",
    ".gitignore", ".dvc/config", ".svdcurate/*.json", ".svdcurate/sealed/*",
)  # fmt: skip


@contextmanager
def prepare_run(workspace: Workspace, *, is_dry_run: bool) -> Iterator[None]:
    """Prepare `workspace` for the DVC run in the block, then commit corrections and purge caches.

    Both parts load much of the package, so each is skipped if its inputs are as the last
    successful run left them.
    """
    if is_dry_run:
        parse_models_section(workspace.params, workspace.params_file)
        yield
        return
    signature_file = workspace.state_directory / _SIGNATURE_FILE_NAME
    signature = signature_file.read_text() if signature_file.exists() else None
    signature_file.unlink(missing_ok=True)
    if signature != _compute_signature(workspace):
        prepare_workspace(workspace)
    try:
        yield
    except SvdcurateError:  # the stages before the failed one may have applied a withdrawal
        _finish_run(workspace)
        raise
    new_signature = _compute_signature(workspace)
    if new_signature == signature:
        write_text(signature_file, new_signature)
    elif _finish_run(workspace):
        write_text(signature_file, _compute_signature(workspace))


def prepare_workspace(workspace: Workspace) -> None:
    """Validate params.yaml, upgrade `workspace`, and merge and commit its correction log."""
    # DVC's message for an invalid key does not list the valid ones.
    parse_models_section(workspace.params, workspace.params_file)
    upgrade_workspace(workspace)
    migrate_key(workspace)
    for temporary_path in workspace.data_directory.rglob(".*.partial"):  # of a killed run
        temporary_path.unlink()
    log = CorrectionLog(workspace)
    if log.key:
        load_key(workspace)  # commits the key's record
    log.merge_into_file()
    log.commit()


def _finish_run(workspace: Workspace) -> bool:
    """Commit the corrections that the run applied. Return the result of `purge_withdrawn_data`."""
    log = CorrectionLog(workspace)
    log.merge_into_file()  # records that the file is merged, so later runs need not parse it
    log.commit()
    return purge_withdrawn_data(workspace, log)


def _compute_signature(workspace: Workspace) -> str:
    """Return a hash of git's references and of the stat signatures of the inputs and the code."""
    root = workspace.root
    paths = [path for pattern in _INPUT_PATTERNS for path in root.glob(pattern)]
    paths += [path for path in PACKAGE_ROOT.rglob("*.*") if path.suffix != ".pyc"]
    signatures = [(str(path), read_size_and_signature(str(path))) for path in sorted(paths)]
    arguments = ["HEAD", "--branches", "--tags", "--remotes", "--symbolic-full-name", "HEAD"]
    references = run_git(root, "rev-parse", *arguments, check=False)
    return hashlib.sha256(repr([signatures, references]).encode()).hexdigest()
