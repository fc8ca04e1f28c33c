"""The step that assigns each speaker to the train, val or test subset."""

from svdcurate.corpora.info import get_corpus_key
from svdcurate.errors import UsageError
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.releases.assignments import load_split_assignments
from svdcurate.releases.derived import load_source_assignments
from svdcurate.splits.assignment import assign_subsets
from svdcurate.workspace.paths import Workspace


def run_step(workspace: Workspace) -> None:
    """Write the assignment. Raise UsageError if `split.shares` differs from that of a release."""
    metadata = read_table_metadata(workspace.features_file)
    fractions = workspace.params.split.shares
    synthetic = metadata["synthetic"]
    previous_assignments = [
        *load_source_assignments(workspace),
        *load_split_assignments(workspace, get_corpus_key(metadata)),
    ]
    nonempty_assignments = [previous for previous in previous_assignments if previous.rows]
    released_fractions = [previous.shares for previous in nonempty_assignments]
    if released_fractions and fractions.model_dump() not in released_fractions:
        latest_assignment = nonempty_assignments[-1]
        expected = ", ".join(
            f"{subset}: {value:g}" for subset, value in latest_assignment.shares.items()
        )
        raise UsageError(
            f"{workspace.params_file}, split.shares: version {latest_assignment.version} has "
            "already assigned speakers to subsets, so the fractions cannot change. "
            f"Restore {{{expected}}}, or create a new workspace for an unrelated dataset."
        )
    assignment = assign_subsets(
        read_table(workspace.sessions_file),
        read_table(workspace.recordings_file, ["session_id"])["session_id"],
        read_table(workspace.features_file, ["speaker_id", "audio_hash"]),
        previous_assignments,
        fractions,
        workspace.params.seed,
    )
    table = assignment.table.assign(synthetic=synthetic)
    schema = workspace.load_schema("parts")
    write_table(table, workspace.split_assignment_file, schema, synthetic=synthetic)
    summary = {"format": FORMAT_VERSION, "synthetic": synthetic, **assignment.summary}
    write_json(workspace.split_assignment_summary_file, summary)
