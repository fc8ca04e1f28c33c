"""Measure how many injected faults the review queue ranks early, and the page's latency."""

import shutil
import tempfile
import time
from collections import Counter
from itertools import compress
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.common import find_sample_directory, print_table
from benchmarks.workspaces import run_command
from tests.support.fault_injection import (
    REVIEW_FAULT_KINDS,
    check_faults_ranked_early,
    inject_review_faults,
)
from tests.support.review_server import (
    RECORDING_LOADED_SELECTOR,
    advance_to_next_recording,
    run_review_server,
)

KEYS_BY_JOB = {"next recording": ["ArrowDown"], "after a decision": ["f", "1"]}
REPEAT_COUNT = 20
SEED_COUNT = 5


def time_review_page(root):
    """Return the latencies of the page in seconds, by job. corrections.csv is restored."""
    corrections_path = root / "corrections.csv"
    original_content = corrections_path.read_bytes()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        with run_review_server(root) as (url, _):
            page.goto(url)
            page.wait_for_selector(RECORDING_LOADED_SELECTOR)
            seconds_by_job = {"review, first recording": time.perf_counter() - start_time}
            for job, keys in KEYS_BY_JOB.items():
                latencies = [_time_navigation(page, keys) for _ in range(REPEAT_COUNT)]
                seconds_by_job[f"review, {job}, median"] = median(latencies)
                seconds_by_job[f"review, {job}, maximum of {REPEAT_COUNT}"] = max(latencies)
    corrections_path.write_bytes(original_content)
    return seconds_by_job


def _time_navigation(page, keys):
    start_time = time.perf_counter()
    advance_to_next_recording(page, *keys)
    return time.perf_counter() - start_time


def main():
    """Print, for each seed, how many faults of each kind are in the first tenth of the queue."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    rows = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory, "ws")
        for seed in range(SEED_COUNT):
            source = Path(temporary_directory, str(seed))
            faults = inject_review_faults(sample_directory, source, held_out=True, seed=seed)
            run_command(temporary_directory, "init", root, "--source", source)
            run_command(root, "repro", "cure")
            detected_faults = compress(faults, check_faults_ranked_early(root, faults))
            counts = Counter(fault.kind for fault in detected_faults)
            counts_by_kind = [counts[kind] for kind in REVIEW_FAULT_KINDS]
            rows.append((seed, *counts_by_kind, f"{counts.total()} of {len(faults)}"))
    header = ("Seed", *REVIEW_FAULT_KINDS, "All")
    print_table("Injected faults in the first tenth of the queue", header, rows)
