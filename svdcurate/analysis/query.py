"""The public function `query`, which reads the curated table of a workspace or a release."""

from pathlib import Path
from typing import Any

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.curation.ages import restore_exact_ages
from svdcurate.curation.query import Query, add_filters_to_signature
from svdcurate.curation.workspace_query import read_current_metadata, require_current_manifest
from svdcurate.errors import wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.tables.parquet import read_table
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace


@add_filters_to_signature
@wrap_os_errors()
def query(
    *, release: StrPath | None = None, workspace: StrPath = ".", **filters: Any
) -> pd.DataFrame:
    """Select rows from the curated feature table of a workspace or a release.

    `pathology`, `sex`, `vowel` and `pitch` each accept one value or several. A row must match one
    value of every filter that is given.

    Parameters
    ----------
    release : str or path, optional
        A release's directory, ZIP archive or version. By default, the current outputs of
        `workspace` are used.
    workspace : str or path, default "."
        The workspace's directory, or any directory inside it.
    pathology : str or list of str, optional
        A label in German or English, a group such as "neurological", "healthy" or "pathological".
    sole : bool, default False
        Select only sessions with a single label.
    corpus : str or list of str, optional
        The name of a corpus, if several are pooled.
    sex : str or list of str, optional
        "female" or "male".
    vowel : str or list of str, optional
        "a", "i", "u" or "phrase".
    pitch : str or list of str, optional
        The intended pitch, such as "low", "normal" or "high".
    visit : str, int or list, optional
        A visit's label, such as "pre", or else its `visit_index`. An int is always an index.
    age : str, float or pair of float, optional
        An inclusive range in completed years, such as "40:70", "40:" or (40, 70).
    shape : {"recordings", "wide", "counts"}, default "recordings"
        Return one row per recording, per session or per label, respectively.
    measures : str or list of str, optional
        The measures of the shape "wide". The default is `jitter_local_pct`, `shimmer_local_pct` and
        `hnr_db`.

    Returns
    -------
    pandas.DataFrame
        "recordings" has the columns of `Dataset.features`. "wide" has the session's metadata and a
        column per measure and utterance, such as `hnr_db_a_n` (/a/ at normal pitch). "counts" has
        `pathology`, `english`, `group`, `speakers`, `sessions`, `sole_sessions` and `recordings`.

    Raises
    ------
    UsageError
        If a filter or its value is unknown.
    ReleaseError
        If the release is missing or corrupt.
    WorkspaceError
        If the pipeline has never run, or not since corrections.csv or the checked-out data changed.

    Examples
    --------
    >>> rows = svdcurate.query(pathology="healthy", sex="female", age=(30, 40))
    >>> len(rows), set(rows["sex"])
    (12, {'female'})
    """
    selection = Query.from_filters(filters)
    if release is not None:
        opened_release = Release.open(Path(release))
        return selection.run(
            read_table(opened_release.directory / "features.parquet"),
            opened_release.corpus,
            labels_complete=opened_release.manifest["labels_complete"],
        )
    resolved_workspace = Workspace.find(workspace)
    metadata = read_current_metadata(resolved_workspace)
    require_current_manifest(resolved_workspace)
    return selection.run(
        restore_exact_ages(read_table(resolved_workspace.features_file), resolved_workspace),
        CorpusInfo.load(resolved_workspace.corpus_file),
        labels_complete=metadata["labels_complete"],
    )
