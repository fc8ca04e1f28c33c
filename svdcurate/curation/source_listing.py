"""Reading the recordings and sessions of a workspace's source."""

from svdcurate.corpora.base import CorpusContents, CorpusSource
from svdcurate.corpora.source import get_skip_reason
from svdcurate.corpora.workspace_source import get_workspace_corpus, open_source
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.segments import SourceSegmenter
from svdcurate.curation.uncut import drop_redundant_uncut, split_uncut_recordings
from svdcurate.errors import SourceError, UsageError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.workspace.paths import Workspace

_SPLIT_COLUMNS = {"label", "reason", "pair_id", "fold"}


def read_listing(
    workspace: Workspace, corrections: Corrections
) -> tuple[CorpusContents, dict[str, FileEntry]]:
    """Return the source's recordings and sessions, and its entries by name."""
    entries, metadata_path = open_source(workspace)
    if all(map(get_skip_reason, entries)):
        raise SourceError(
            "The source contains no recordings. Check source.location in params.yaml."
        )
    entries_by_name = {entry.name: entry for entry in entries}
    segmenter = SourceSegmenter(workspace, entries_by_name)
    source = CorpusSource(
        entries,
        metadata_path,
        workspace.params,
        corrections.get_selected_files(),
        segmenter.identify_utterances,
    )
    contents = get_workspace_corpus(workspace).read_source(source)
    if not workspace.params.measure.uncut:
        contents = drop_redundant_uncut(contents)
    _validate_column_names(contents, workspace)
    contents = split_uncut_recordings(contents, segmenter.find_segments, segmenter.get_span_name)
    return contents, entries_by_name


def _validate_column_names(contents: CorpusContents, workspace: Workspace) -> None:
    """Raise UsageError if a column of `source.columns` has the name of a built-in column."""
    reserved_names = {
        *workspace.load_schema("features").columns,
        *workspace.load_schema("recordings").columns,
        *_SPLIT_COLUMNS,
    }
    if conflicts := contents.columns.keys() & reserved_names:
        raise UsageError(
            f"{workspace.params_file}, source.columns: {min(conflicts)} is the name of a "
            "built-in column. Rename the column in the metadata table."
        )
