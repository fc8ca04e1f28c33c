"""The step that writes the limits with which `check` compares new recordings."""

from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.curation.outliers.reuse import find_stored_limits_file, require_same_pitch_range
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.io.tables.parquet import compute_content_hash, read_table, read_table_metadata
from svdcurate.workspace.paths import Workspace

_METADATA_COLUMNS = [
    "utterance", "vowel", "pitch", "sex", "healthy", "duplicate_of",
    "speaker_id", "minor", "ever_patient", "repeat_session",
]  # fmt: skip


def run_step(workspace: Workspace) -> None:
    """Fit the screening limits on all speakers, or copy those that `limits.reuse` selects."""
    metadata = read_table_metadata(workspace.features_file)
    params = workspace.params.screening
    stored_path = find_stored_limits_file(workspace, "screening")
    if stored_path is not None:
        limits = ScreeningLimits.load(stored_path)
        require_same_pitch_range(limits.fitted_on, metadata["engine"], stored_path)
    else:
        curated_table = read_table(workspace.features_file, [*_METADATA_COLUMNS, *params.measures])
        curated_table = drop_duplicate_recordings(curated_table).sort_values(
            "repeat_session", kind="stable"
        )
        fitted_on = {
            "part": "all speakers",
            "rows": len(curated_table),
            "data_hash": compute_content_hash(curated_table),
            "engine": metadata["engine"],
            "synthetic": metadata["synthetic"],
        }
        limits = ScreeningLimits.fit(curated_table, params, fitted_on)
    limits.save(workspace.get_limits_file("screening"))
