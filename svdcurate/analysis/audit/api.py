"""The public function `audit`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from svdcurate.analysis.audit.identifiers import TextIdResolver
from svdcurate.analysis.audit.leaks import CorpusMetadata, audit_split
from svdcurate.analysis.audit.loader import load_split
from svdcurate.analysis.audit.result import AuditResult
from svdcurate.analysis.audit.study_metadata import read_study_metadata
from svdcurate.corpora.base import Corpus
from svdcurate.corpora.detection import has_columns
from svdcurate.corpora.registry import CORPORA
from svdcurate.corpora.table_rows import REQUIRED_COLUMNS
from svdcurate.curation.workspace_query import require_current_manifest
from svdcurate.errors import SvdcurateError, UsageError, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.paths import is_file
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.io.tables.reader import validate_table_size
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY


@wrap_os_errors()
def audit(
    split: StrPath | Iterable[StrPath],
    *more: StrPath,
    metadata: StrPath | None = None,
    workspace: StrPath = ".",
) -> AuditResult:
    """Detect data leakage and confounds in a train/test or cross-validation split of a corpus.

    Parameters
    ----------
    split : str, path, or a list of them
        A table with `session_id` or `file`, and `split` or `fold`; or a directory or several files
        whose names contain the subset or fold, such as train.txt and test.txt.
    *more : str or path
        Additional files of the same split.
    metadata : str or path, optional
        The SVD's session table, or a table of your recordings as `init` takes it. By default, the
        workspace's metadata is used. Identical recordings are detected only in a workspace.
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.

    Returns
    -------
    dict
        `leak` is True if a speaker, a session or identical recordings occur in multiple subsets.
        `partitions` lists them for each split or set of folds, with the unweighted average recall
        (UAR) of a classifier that uses only age or recording date. `counts` has the subset sizes of
        each fold, and `balance` the sex, age and recording year of cases and controls. The other
        keys are `rows`, `sessions_without_metadata`, `labels_against_metadata`,
        `known_bad_recordings`, `files_read`, `files_passed_over` and `synthetic`.

    Raises
    ------
    TableError
        If the split is unreadable or ambiguous.
    UsageError
        If `metadata` is None and `workspace` has no pipeline outputs.

    Examples
    --------
    >>> result = svdcurate.audit("releases/1.0.0/splits/pathological.csv")
    >>> result["leak"], result["partitions"]["split"]["speakers_on_several_sides"]
    (False, [])
    """
    current_workspace = _find_workspace(Path(workspace))
    params = (current_workspace or Workspace(TEMPLATE_DIRECTORY)).params
    corpus = CORPORA.load(params.source.corpus)
    resolver = None
    if metadata is not None and _is_study_table(Path(metadata), corpus):
        recordings, sessions = read_study_metadata(Path(metadata), params)
        resolver = TextIdResolver(recordings, sessions)
        corpus_metadata = CorpusMetadata(sessions)
    else:
        if current_workspace is not None and corpus.id_dtype == "str":
            resolver = TextIdResolver(
                read_table(current_workspace.recordings_file),
                read_table(current_workspace.sessions_file),
            )
        corpus_metadata = _load_metadata(corpus, current_workspace, metadata)

    inputs = [split] if isinstance(split, str | PathLike) else list(split)
    paths = [Path(path) for path in (*inputs, *more)]
    return audit_split(load_split(paths, corpus_metadata.sessions, resolver), corpus_metadata)


def _find_workspace(directory: Path) -> Workspace | None:
    try:
        return Workspace.find(directory)
    except SvdcurateError:
        return None


def _is_study_table(path: Path, corpus: Corpus) -> bool:
    """Return whether the table at `path` lists a user's recordings, not `corpus`'s sessions."""
    if corpus.read_sessions is None:
        return True
    if not is_file(path):
        return False
    validate_table_size(path.stat().st_size, str(path))
    content = path.read_bytes()
    return has_columns(content, REQUIRED_COLUMNS) and not has_columns(content, corpus.table_columns)


def _load_metadata(
    corpus: Corpus, workspace: Workspace | None, metadata_path: StrPath | None
) -> CorpusMetadata:
    """Load the metadata of `workspace`, with the sessions from `metadata_path` if it is given."""
    metadata = None
    # A clone can pull the curated table, but not the manifest.
    if workspace and workspace.features_file.exists() and workspace.sessions_file.exists():
        require_current_manifest(workspace)
        recording_columns = ["recording_id", "session_id", "utterance", "audio_hash"]
        metadata = CorpusMetadata(
            sessions=read_table(workspace.sessions_file),
            recordings=read_table(workspace.features_file, recording_columns),
            exclusions=read_table(workspace.exclusions_file),
            is_synthetic=read_table_metadata(workspace.features_file)["synthetic"],
        )
    if metadata_path is not None and corpus.read_sessions is not None:
        sessions = corpus.read_sessions(Path(metadata_path))
        # A workspace that shares no session with the table, such as the demo, is ignored.
        if metadata and metadata.sessions["session_id"].isin(sessions["session_id"]).any():
            metadata = replace(metadata, sessions=sessions)
        else:
            metadata = CorpusMetadata(sessions)
    if metadata is None:
        download_hint = corpus.getting_metadata.partition(", and name")[0]
        raise UsageError(
            "The audit needs session metadata to identify speakers. Run it in a workspace after "
            f"`svdcurate repro`, or pass the table with --metadata. {download_hint}"
        )
    if corpus.load_errata is not None and not metadata.is_synthetic:
        metadata = replace(metadata, errata=corpus.load_errata(metadata.sessions))
    return metadata
