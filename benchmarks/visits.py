"""Compare the time of `reliability` and `change` with that of `describe`, on a synthetic table."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.workspaces import run_command
from svdcurate.analysis.visits.measures import get_clinical_measures
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.workspace.paths import Workspace

SPEAKER_COUNT = 10_000
VISITS = ["pre", "post", "3 months", "6 months", "12 months"]
REPEAT_COUNT = 3
_GENERATED_METADATA_KEYS = {"format", "table", "content_hash"}
_CHANGE = "change --from pre --to post"
COMMANDS = [
    "describe -o describe.csv",
    "reliability -o reliability.csv",
    f"{_CHANGE} -o change.csv",
    f"{_CHANGE} --by sex --reliability reliability.csv -o change.csv",
    "reliability visits.csv -o reliability.csv",
    f"{_CHANGE} visits.csv -o change.csv",
]


def enlarge_curated_table(root):
    """Replace the curated table with noisy copies of its vowels, and export it as visits.csv."""
    rng = np.random.default_rng(0)
    workspace = Workspace(Path(root))
    curated = read_table(workspace.features_file)
    vowels = curated[(curated["utterance"] == "a_n") & curated["duplicate_of"].isna()]
    speakers = vowels.sample(SPEAKER_COUNT, replace=True, random_state=0)
    table = speakers.assign(speaker_id=np.arange(1, SPEAKER_COUNT + 1)).merge(
        pd.DataFrame({"new_visit": VISITS, "new_index": range(len(VISITS))}), how="cross"
    )
    table["visit"] = table.pop("new_visit")
    table["visit_index"] = table.pop("new_index")
    table["repeat_session"] = table["visit_index"] > 0
    table["session_id"] = table.index + 1
    table["recording_id"] = table["session_id"].astype("str") + "-a_n"
    measures = [name for name in get_clinical_measures() if name in table]
    table[measures] *= rng.uniform(0.9, 1, (len(table), len(measures)))
    metadata = read_table_metadata(workspace.features_file)
    metadata = {key: metadata[key] for key in metadata.keys() - _GENERATED_METADATA_KEYS}
    schema = workspace.load_schema("features")
    schema = schema.with_columns({name: schema.columns[name] for name in curated})
    write_table(table, workspace.features_file, schema, **metadata)
    columns = ["speaker_id", "visit", "healthy", *measures]
    table[columns].to_csv(workspace.root / "visits.csv", index=False)


def main():
    """Print each command's best time. Exit with an error if one takes three times `describe`'s."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        run_command(root, "init", ".")
        run_command(root, "repro", "cure")
        enlarge_curated_table(root)
        times = {
            command: min(run_command(root, *command.split()).seconds for _ in range(REPEAT_COUNT))
            for command in COMMANDS
        }
    ratios = {command: seconds / times[COMMANDS[0]] for command, seconds in times.items()}
    rows = [(f"`{name}`", f"{times[name]:.2f}", f"{ratios[name]:.1f}") for name in COMMANDS]
    title = f"{SPEAKER_COUNT:,} SYNTHETIC speakers with {len(VISITS)} visits"
    print_table(title, ("Command", "s", "Ratio to `describe`"), rows)
    if max(ratios.values()) >= 3:
        sys.exit("A command takes at least three times as long as `describe`.")
