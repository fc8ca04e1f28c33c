"""The program that runs DVC for svdcurate: `python -m dvc`, with two additions.

It terminates DVC and its stage when the calling process ends, even by SIGKILL, which that process
cannot handle. And it explains a full disk, which DVC reports as an "unexpected error".
"""

import errno
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
from dvc.cli import main as run_dvc_main

from svdcurate.workspace.process import PARENT_ID_VARIABLE

_POLL_INTERVAL_S = 0.1
_FULL_DISK_CODES = (errno.ENOSPC, errno.EDQUOT)


def main() -> int:
    """Run DVC with this process's arguments, and return its exit status."""
    parent_id = int(os.environ[PARENT_ID_VARIABLE])
    Thread(target=_exit_with_parent, args=(parent_id,), daemon=True).start()
    for handler in logging.getLogger("dvc").handlers:
        handler.addFilter(_explain_full_disk)
    return int(run_dvc_main(sys.argv[1:]))


def _exit_with_parent(parent_id: int) -> None:
    """Wait until the process `parent_id` ends, then terminate this process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_INTERVAL_S)
    # The stage is last, because DVC exits when it fails, which would end this thread.
    for child in reversed(psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            child.terminate()
    os._exit(1)


def _explain_full_disk(record: logging.LogRecord) -> bool:
    """Replace the message of `record` if a full disk caused its exception. Accept every record."""
    error = record.exc_info[1] if record.exc_info else None
    while error is not None:
        if isinstance(error, OSError) and error.errno in _FULL_DISK_CODES:
            # A failed write() has no file name, and a failed copy has the target as the second.
            path = Path(os.fsdecode(error.filename2 or error.filename or ".")).absolute()
            record.msg = (
                f"Cannot write to {path}: {error.strerror}. Free some space, and run again."
            )
            record.args = None
            record.exc_info = None
            break
        error = error.__cause__ or error.__context__
    return True


if __name__ == "__main__":
    sys.exit(main())
