"""Parallel measurement of many recordings, in local processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

lazy from joblib import Parallel, delayed, parallel_config

from svdcurate.errors import RemoteError, UsageError
from svdcurate.features.extractor import Measurement, measure_entry
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import track_progress
from svdcurate.io.parallel import map_in_processes

_TASK_BYTES = 4 << 20  # about thirty recordings, which amortizes the overhead of a task
_MIN_PARALLEL_TASKS = 8  # fewer finish before a worker process has started
_CONNECT_TIMEOUT_S = 10
_TASK_TIMEOUT_S = 900  # joblib would otherwise block indefinitely on a task that the cluster lost


@dataclass(frozen=True)
class WorkerConfig:
    """The local process count or the cluster that measures the recordings."""

    jobs: int = 0  # the number of processes; 0 uses every core
    dask: str | None = None  # the address of a Dask scheduler


def measure_entries(
    entries: Sequence[FileEntry], settings: MeasurementSettings, workers: WorkerConfig
) -> Iterator[Measurement]:
    """Yield the measurement of each of `entries`, in order."""
    if workers.dask:
        results = _measure_batches_on_cluster(
            _split_entries_into_batches(entries), settings, workers.dask
        )
    else:
        measure_batch = partial(_measure_batch, settings=settings)
        results = map_entry_batches(measure_batch, entries, workers.jobs)
    with track_progress("Measuring", len(entries)) as advance:
        for measurements in results:
            advance(len(measurements))
            yield from measurements


def map_entry_batches[T](
    function: Callable[[list[FileEntry]], T], entries: Sequence[FileEntry], jobs: int
) -> Iterator[T]:
    """Apply `function` to consecutive batches of `entries` in up to `jobs` local processes.

    The results are in order. If `jobs` is 0, every core is used.
    """
    tasks = [(batch,) for batch in _split_entries_into_batches(entries)]
    min_task_count = 2 if jobs else _MIN_PARALLEL_TASKS
    job_count = jobs if len(tasks) >= min_task_count else 1
    return map_in_processes(function, tasks, job_count)


def _split_entries_into_batches(entries: Sequence[FileEntry]) -> list[list[FileEntry]]:
    """Split `entries` into consecutive batches of at least _TASK_BYTES, except for the last."""
    batches = []
    batch = []
    batch_bytes = 0
    for entry in entries:
        batch.append(entry)
        batch_bytes += entry.size
        if batch_bytes >= _TASK_BYTES:
            batches.append(batch)
            batch = []
            batch_bytes = 0
    if batch:
        batches.append(batch)
    return batches


def _measure_batches_on_cluster(
    batches: list[list[FileEntry]], settings: MeasurementSettings, address: str
) -> Iterator[list[Measurement]]:
    """Yield the measurements of each of `batches`, from the Dask scheduler at `address`."""
    if not batches:
        return

    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise UsageError(
            f"Measuring on the cluster at {address} requires Dask: pip install 'dask[distributed]'."
        ) from error
    try:
        with Client(address, timeout=_CONNECT_TIMEOUT_S), parallel_config(backend="dask"):
            tasks = (_RemoteTask(batch, settings, settings.engine_fingerprint) for batch in batches)
            parallel = Parallel(-1, batch_size=1, return_as="generator", timeout=_TASK_TIMEOUT_S)
            yield from parallel(delayed(task)() for task in tasks)
    except (OSError, ValueError, TimeoutError, KilledWorker) as error:
        raise RemoteError(
            f"The Dask cluster at {address} failed: {error!r}. Check the scheduler and "
            "its workers, and run the command again."
        ) from error


@dataclass(frozen=True, eq=False)
class _RemoteTask:
    """A batch for a Dask worker. Dask would interpret a bare list as part of its task graph."""

    entries: list[FileEntry]
    settings: MeasurementSettings
    client_fingerprint: str

    def __call__(self) -> list[Measurement]:
        worker_fingerprint = self.settings.engine_fingerprint
        if worker_fingerprint != self.client_fingerprint:
            raise RemoteError(
                f"A Dask worker runs a different version of svdcurate: its engine fingerprint is "
                f"{worker_fingerprint}, not {self.client_fingerprint}. Install the same version."
            )
        for entry in self.entries:
            _validate_worker_path(entry)
            if entry.paired_entry:
                _validate_worker_path(entry.paired_entry)
        return _measure_batch(self.entries, self.settings)


def _validate_worker_path(entry: FileEntry) -> None:
    """Raise RemoteError if the file is missing, so that it is not reported as unusable audio."""
    if entry.size and not Path(entry.path).exists():
        raise RemoteError(
            f"{entry.path} does not exist on a Dask worker. Mount the recordings at the same path "
            "on every worker."
        )


def _measure_batch(entries: list[FileEntry], settings: MeasurementSettings) -> list[Measurement]:
    return [measure_entry(entry, settings) for entry in entries]
