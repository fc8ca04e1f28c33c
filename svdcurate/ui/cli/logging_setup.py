"""The logging handler of the command line."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """Write the package's log messages, from level INFO, to standard error within the block."""
    package_logger = logging.getLogger("svdcurate")
    previous_handlers = package_logger.handlers
    previous_level = package_logger.level
    package_logger.handlers = [logging.StreamHandler(sys.stderr)]
    package_logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        package_logger.handlers = previous_handlers
        package_logger.setLevel(previous_level)
