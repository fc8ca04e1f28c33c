"""Data lookup, CPU timing and table output for the benchmarks."""

import os
import time
from pathlib import Path


def find_sample_directory():
    """Return the directory of the real SVD sample, or None if it does not exist."""
    shared_directory = os.environ.get("SVDCURATE_SHARED", Path(__file__).parents[2] / "shared")
    sample_directory = Path(shared_directory) / "svd"
    return sample_directory if sample_directory.is_dir() else None


def measure_cpu_seconds(function, *arguments):
    """Call `function` with `arguments`, and return the CPU time that this process spent."""
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def print_table(title, header, rows):
    """Print `title` and a Markdown table."""
    print(f"\n{title}\n")
    separator = ["---"] * len(header)
    for row in (header, separator, *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
