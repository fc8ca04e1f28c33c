"""Compare the time and memory of reading a synthetic metadata table with those of pandas."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from svdcurate.io.tables.reader import read_user_table

ROW_COUNT = 100_000
WARMUP_ROW_COUNT = 100
REPETITION_COUNT = 3
COLUMNS = dict.fromkeys(["file", "speaker", "session", "sex", "age", "date", "diagnosis"], ())


def make_metadata(row_count):
    """Return a table with the requested columns and one extra column."""
    generator = np.random.default_rng(0)
    numbers = np.arange(row_count)
    days = pd.to_timedelta(generator.integers(0, 3650, row_count), unit="D")
    return pd.DataFrame(
        {
            "file": [f"recordings/take{number:06}.wav" for number in numbers],
            "speaker": [f"S{number // 10:05}" for number in numbers],
            "session": numbers // 5,
            "sex": generator.choice(["female", "male"], row_count),
            "age": generator.integers(18, 90, row_count),
            "date": (pd.Timestamp("2010-01-01") + days).date,
            "diagnosis": generator.choice(["healthy", "Reinke-Ödem", "Laryngitis", ""], row_count),
            "vhi": generator.uniform(0, 120, row_count).round(1),
        }
    )


def read_with_svdcurate(path):
    """Return the frames that svdcurate reads from `path`."""
    table = read_user_table(path, COLUMNS, keep_extra_columns=True)
    return [table.cells, table.extra_columns]


def read_with_pandas(path):
    """Return the frame that pandas reads from `path`, with its fastest engine for workbooks."""
    return [pd.read_csv(path) if path.suffix == ".csv" else pd.read_excel(path, engine="calamine")]


def read_memory_status(field):
    """Return a field of Linux's process status, in bytes."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


def measure_reader(read, path, warmup_path):
    """Return the CPU seconds, the peak growth of resident memory, and the size of the result."""
    read(warmup_path)
    initial_bytes = read_memory_status("VmRSS")
    start_time = time.process_time()
    frames = read(path)
    seconds = time.process_time() - start_time
    peak_bytes = read_memory_status("VmHWM") - initial_bytes
    return seconds, peak_bytes, sum(frame.memory_usage(deep=True).sum() for frame in frames)


def measure_in_subprocess(*arguments):
    """Return the median figures of `measure_reader`, with a new process for each read."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as executor:
        futures = [executor.submit(measure_reader, *arguments) for _ in range(REPETITION_COUNT)]
        return np.median([future.result() for future in futures], axis=0)


def write_table(table, path):
    """Write `table` in the format of the suffix of `path`, and return `path`."""
    write = table.to_csv if path.suffix == ".csv" else table.to_excel
    write(path, index=False)
    return path


def main():
    """Print the ratios for CSV and .xlsx."""
    table = make_metadata(ROW_COUNT)
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for suffix in (".csv", ".xlsx"):
            path = write_table(table, Path(directory, f"table{suffix}"))
            warmup_path = write_table(table.head(WARMUP_ROW_COUNT), path.with_stem("warmup"))
            seconds, peak, size = measure_in_subprocess(read_with_svdcurate, path, warmup_path)
            pandas_seconds, pandas_peak, _ = measure_in_subprocess(
                read_with_pandas, path, warmup_path
            )
            figures = [
                seconds,
                seconds / pandas_seconds,
                size / 1e6,
                peak / size,
                pandas_peak / size,
            ]
            rows.append([suffix, *(f"{figure:.2f}" for figure in figures)])
    print_table(
        f"Reading a synthetic metadata table of {ROW_COUNT:,} rows",
        [
            "Format",
            "CPU s",
            "Time / pandas (target 3)",
            "Frame MB",
            "Peak / frame (target 5)",
            "pandas' peak / frame",
        ],
        rows,
    )
