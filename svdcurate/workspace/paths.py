"""The `Workspace` class, which defines the path of every file in a workspace."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

lazy from filelock import FileLock, Timeout

from svdcurate.errors import WorkspaceError
from svdcurate.io.paths import path_exists
from svdcurate.workspace.repair import remove_stale_dvc_lock, remove_stale_git_locks
lazy from svdcurate.io.tables.schema import TableSchema, load_schema
lazy from svdcurate.workspace.local_paths import resolve_local_paths
lazy from svdcurate.workspace.params import Params
lazy from svdcurate.workspace.params_file import load_params

EXPERIMENTS = ("silva", "amara")
EXPERIMENT_COPIES_PATH = Path(".dvc/tmp/exps")  # of `dvc exp run --temp` and `--queue`
_STATE_DIRECTORY_NAME = ".svdcurate"


class Workspace:
    """The paths, parameters and schemas of the workspace in the directory `root`.

    `dvc exp run --temp` and `--queue` run in a copy of the tracked files. `root` is then the copy,
    and `main_root` the user's workspace, which has everything else: the local state, the releases,
    git's other branches and tags, and the targets of relative paths. Otherwise both are equal.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.main_root = main_root = _find_main_root(root)
        self.params_file = root / "params.yaml"
        self.corrections_file = root / "corrections.csv"
        if not path_exists(self.corrections_file):  # that of a private corpus is not tracked
            self.corrections_file = main_root / "corrections.csv"
        self.published_directory = main_root / "published"  # the default DVC remote
        self.deposits_file = main_root / "releases" / "zenodo.json"

        # Resumable state is outside data/, because DVC deletes a stage's outputs before it runs.
        self.state_directory = main_root / _STATE_DIRECTORY_NAME
        self.cache_file = self.state_directory / "cache.sqlite"

        data_directory = root / "data"
        self.data_directory = data_directory
        self.fingerprints_directory = data_directory / "fingerprints"
        self.corpus_file = data_directory / "index" / "corpus.json"
        self.recordings_file = data_directory / "index" / "recordings.parquet"
        self.sessions_file = data_directory / "index" / "sessions.parquet"
        self.skipped_files_file = data_directory / "index" / "skipped_files.parquet"
        self.measurements_file = data_directory / "measured" / "measurements.parquet"
        self.frames_file = data_directory / "measured" / "frames.parquet"
        self.features_file = data_directory / "cured" / "features.parquet"
        self.exclusions_file = data_directory / "cured" / "exclusions.parquet"
        self.indices_file = data_directory / "cured" / "indices.parquet"
        self.counts_file = data_directory / "cured" / "counts.json"
        self.split_assignment_file = data_directory / "parts.parquet"
        self.split_assignment_summary_file = data_directory / "parts.json"
        self.metrics_file = data_directory / "results" / "metrics.json"
        self.headline_file = data_directory / "results" / "headline.json"
        self.details_file = data_directory / "results" / "details.json"
        self.rating_scores_file = data_directory / "results" / "ratings" / "scores.json"
        self.tested_on_file = data_directory / "results" / "tested_on.json"
        self.plots_directory = data_directory / "results" / "plots"
        self.report_file = data_directory / "report" / "index.html"
        self.methods_file = data_directory / "report" / "methods.json"

    @classmethod
    def find(cls, start: str | PathLike[str] = ".") -> Self:
        """Return the workspace at or above `start`. Raise WorkspaceError if there is none."""
        start = Path(start).expanduser().resolve()
        if not path_exists(start):  # otherwise a mistyped name would select the parent workspace
            raise WorkspaceError(f"{start} does not exist. Specify a workspace directory.")
        for directory in (start, *start.parents):
            if (directory / "dvc.yaml").is_file() and (directory / "params.yaml").is_file():
                return cls(directory)
        raise WorkspaceError(
            f"{start} is not in a workspace. Change to a workspace directory, or create one with "
            "`svdcurate init DIR`."
        )

    @cached_property
    def params(self) -> Params:
        """The validated content of params.yaml, with local paths resolved. It is read once."""
        return resolve_local_paths(load_params(self.params_file), self.main_root)

    @property
    def corrections_hash(self) -> str:
        """The SHA-256 digest of corrections.csv. A missing file counts as empty."""
        content = self.corrections_file.read_bytes() if path_exists(self.corrections_file) else b""
        return hashlib.sha256(content).hexdigest()

    def load_schema(self, name: str) -> TableSchema:
        """Load the workspace's schema of the table `name`."""
        return load_schema(name, self.root / "schemas")

    def resolve_path(self, path: str) -> Path:
        """Expand ~ in a `path` from params.yaml, and resolve it against `main_root`."""
        return self.main_root / Path(path).expanduser()

    def get_split_file(self, cohort: str) -> Path:
        """Return the path of the table of sessions, pairs and folds of `cohort`."""
        return self.data_directory / "splits" / f"{cohort}.parquet"

    def get_split_summary_file(self, cohort: str) -> Path:
        """Return the path of the JSON summary of the split of `cohort`."""
        return self.data_directory / "splits" / f"{cohort}.json"

    def get_limits_file(self, name: str) -> Path:
        """Return the path of the outlier limits `name`: a cohort, or "screening"."""
        return self.data_directory / "limits" / f"{name}.json"

    def get_cohort_table_file(self, cohort: str, kind: str) -> Path:
        """Return the path of the wide table `kind` of `cohort`."""
        return self.data_directory / "cohorts" / cohort / f"{kind}.parquet"

    def get_models_directory(self, cohort: str, stage: str) -> Path:
        """Return the directory of the models that `stage` trains on `cohort`."""
        return self.data_directory / "models" / cohort / stage

    def get_rating_predictions_file(self, cohort: str) -> Path:
        """Return the path of the predicted ratings of `cohort`."""
        return self.rating_scores_file.with_name(f"{cohort}.parquet")

    def get_experiment_file(self, name: str) -> Path:
        """Return the path of the results of the experiment `name`."""
        return self.main_root / "data" / "experiments" / f"{name}.parquet"

    def get_release_directory(self, version: str) -> Path:
        """Return the directory of the release `version`."""
        return self.main_root / "releases" / version

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Lock the workspace against other commands, and remove stale DVC and git locks.

        Raise WorkspaceError if another command holds the lock.
        """
        self.state_directory.mkdir(exist_ok=True)
        try:
            lock = FileLock(self.state_directory / "lock").acquire(blocking=False)
        except Timeout as error:
            raise WorkspaceError(
                f"Another svdcurate command is running in {self.root}. "
                "Wait until it finishes, and run again."
            ) from error
        with lock:
            remove_stale_dvc_lock(self.root)
            remove_stale_git_locks(self.root)
            yield


def _find_main_root(root: Path) -> Path:
    """Return the workspace of which `root` is an experiment's copy, or else `root`.

    The result equals the variable DVC_ROOT of that experiment's stages. The variable itself is
    unreliable: it is inherited from any enclosing DVC project, and is fixed at queueing time.
    """
    for directory in root.parents:
        copies_directory = directory / EXPERIMENT_COPIES_PATH
        if root.is_relative_to(copies_directory) and (directory / _STATE_DIRECTORY_NAME).is_dir():
            # DVC copies the entire git repository, in which the workspace may be a subdirectory.
            names = root.relative_to(copies_directory).parts
            prefix = names[2:] if names[0] == "standalone" else names[1:]
            if not prefix or directory.parts[-len(prefix) :] == prefix:
                return directory
    return root
