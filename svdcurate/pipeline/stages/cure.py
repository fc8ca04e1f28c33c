"""The step that writes the curated feature table, the exclusions, and the AVQI and ABI."""

import logging

from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.ages import truncate_private_ages
from svdcurate.curation.digests import compute_shareable_digest
from svdcurate.curation.exclusions import curate_recordings
from svdcurate.errors import SourceError
from svdcurate.features.session_indices import compute_session_indices
from svdcurate.io.console import pluralize
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.metadata import TableMetadata
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.reasons import parse_reasons
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)


def run_step(workspace: Workspace) -> None:
    """Curate the measured recordings. Raise SourceError if all of them are excluded."""
    sessions = read_table(workspace.sessions_file)
    corpus = CorpusInfo.load(workspace.corpus_file)
    measurements = read_table(workspace.measurements_file)
    recordings = read_table(workspace.recordings_file)
    curated_table, exclusions = curate_recordings(recordings, measurements, sessions, corpus.labels)
    if curated_table.empty:
        reason, detail = exclusions[["reason", "detail"]].value_counts().index[0]
        raise SourceError(
            f"No recording is usable. The most frequent exclusion reason is '{reason}': {detail}."
        )

    measurement_metadata = read_table_metadata(workspace.measurements_file)
    curated_sessions = sessions[sessions["session_id"].isin(curated_table["session_id"])]
    metadata = TableMetadata(
        corpus=corpus.name,
        synthetic=measurement_metadata["synthetic"],
        engine=measurement_metadata["engine"],
        labels_complete=bool(curated_sessions["labels_complete"].all()),
        corrections=compute_shareable_digest(
            workspace, read_table_metadata(workspace.recordings_file)["corrections"]
        ),
    )
    indices = compute_session_indices(workspace, curated_table, measurements)
    indices_schema = workspace.load_schema("indices")
    curated_table = truncate_private_ages(curated_table, corpus)
    write_table(
        curated_table.join(indices[indices_schema.get_column_names("indices")]),
        workspace.features_file,
        corpus.extend_schema(workspace.load_schema("features").drop_groups("release")),
        **metadata,
    )
    # The detail of a reason may contain a file name, so only the uncached copy has it.
    detailed_indices_path = workspace.measurements_file.with_name(workspace.indices_file.name)
    write_table(indices, detailed_indices_path, indices_schema, **metadata)
    indices["reason"] = parse_reasons(indices["reason"].astype("str"))["reason"]
    write_table(indices, workspace.indices_file, indices_schema, **metadata)
    exclusions_schema = workspace.load_schema("exclusions")
    metadata["data_hash"] = read_table_metadata(workspace.features_file)["content_hash"]
    write_table(exclusions, workspace.exclusions_file, exclusions_schema, **metadata)
    counts = {"format": FORMAT_VERSION, "kept": len(curated_table), "excluded": len(exclusions)}
    write_json(workspace.counts_file, counts)
    logger.info(
        f"Kept {pluralize(len(curated_table), 'recording')} and excluded {len(exclusions):,}."
    )
