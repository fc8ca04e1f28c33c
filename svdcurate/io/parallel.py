"""Parallel function calls in worker processes."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from importlib import import_module
from typing import Any

lazy from joblib import Parallel, delayed

from svdcurate.errors import StorageError


def map_in_processes[T](
    function: Callable[..., T],
    argument_tuples: Iterable[tuple[Any, ...]],
    jobs: int,
    preload_modules: Sequence[str] = (),
) -> Iterator[T]:
    """Yield `function(*arguments)` for each of `argument_tuples`, in order.

    `jobs` is the number of worker processes: 0 uses all cores, and 1 runs in this process.

    `preload_modules` names the large modules that only some calls import. A worker imports them
    during its first call. loky treats any later growth of 300 MB as a memory leak and restarts the
    worker with a warning, and importing torch adds 500 MB.
    """
    if jobs == 1:
        yield from (function(*arguments) for arguments in argument_tuples)
        return

    parallel = Parallel(
        n_jobs=jobs or -1,
        batch_size=1,
        pre_dispatch="4*n_jobs",
        return_as="generator",
        # Ctrl-C signals every process. The parent stops the workers, which would print tracebacks.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        yield from parallel(
            delayed(_import_and_call_function)(preload_modules, function, arguments)
            for arguments in argument_tuples
        )
    except BrokenExecutor as error:
        raise StorageError(
            "A worker process was killed, possibly because memory ran out. "
            "Run again, with a lower `jobs` value if it recurs."
        ) from error


def _import_and_call_function[T](
    module_names: Sequence[str], function: Callable[..., T], arguments: tuple[Any, ...]
) -> T:
    """Import the modules, then call `function`. Unlike an initializer, this skips idle workers."""
    for module_name in module_names:
        import_module(module_name)
    return function(*arguments)
