"""A snapshot of a workspace's recordings after the last `repro`, with their suspected issues."""

from functools import cached_property

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.workspace_source import list_local_entries, require_audio
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.curation.exclusions import EGG_FEATURE_COLUMNS, screen_eggs
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.curation.session_lookup import SessionNameIndex
from svdcurate.curation.workspace_query import require_current_manifest
from svdcurate.errors import WorkspaceError
from svdcurate.io.audio.archive import FileEntry, read_size_and_signature
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.io.types import TableRow
from svdcurate.ui.review.blinding import REDACTED, Redactor, compute_opaque_keys
from svdcurate.ui.review.priority import compute_review_priority, find_issues
from svdcurate.workspace.paths import Workspace

_ALIAS_LENGTH = 8
_METADATA_COLUMNS = ["session_id", "utterance", "vowel", "pitch", "sex", "flags", "heard_vowel"]


def read_outputs_version(workspace: Workspace) -> str | None:
    """Return a signature of the curated outputs, or None while a run has deleted them.

    It is the signature of the counts file, which the stage writes last.
    """
    if not workspace.counts_file.exists():
        return None
    _, signature = read_size_and_signature(str(workspace.counts_file))
    return signature


class WorkspaceSnapshot:
    """The curated outputs of a workspace at one point in time.

    Attributes
    ----------
    recordings : pandas.DataFrame
        All indexed recordings in order of decreasing `review_priority`. It is indexed by recording
        key, an opaque hash of the file name, as are `curated` and `issues`.
    curated : pandas.DataFrame
        The metadata and the columns `measure_names` of the recordings that were not excluded.
    issues : pandas.DataFrame
        The result of `find_issues`.
    version : str or None
        The result of `read_outputs_version` when the snapshot was created.
    """

    def __init__(self, workspace: Workspace, *, blind: bool) -> None:
        require_audio(workspace, "Review")
        self.workspace = workspace
        self.blind = blind
        self.version = read_outputs_version(workspace)
        require_current_manifest(workspace)
        self.synthetic = read_table_metadata(workspace.features_file)["synthetic"]
        self.corpus = CorpusInfo.load(workspace.corpus_file)
        self.schema = workspace.load_schema("features")
        self.sessions = read_table(workspace.sessions_file)

        recordings = read_table(workspace.recordings_file)
        features = read_table(workspace.features_file)
        if "listed_utterance" not in recordings:
            raise WorkspaceError(
                f"{workspace.data_directory} is out of date. Run `svdcurate repro cure`."
            )
        self.id_dtype = "Int64" if recordings["session_id"].dtype == "Int64" else "str"
        recordings = self._add_display_columns(recordings)
        recordings = recordings.set_axis(compute_opaque_keys(recordings["file"]).array)
        keys_by_id = pd.Series(recordings.index, recordings["recording_id"])

        self.limits = self._load_or_fit_limits(features)
        self.measure_names = self._get_measure_names(features)
        features = features.set_axis(keys_by_id[features["recording_id"]].array)
        self.curated = features[[*_METADATA_COLUMNS, *self.measure_names]]

        exclusions = read_table(workspace.exclusions_file)
        exclusions = exclusions.set_axis(keys_by_id[exclusions["recording_id"]].array)
        self.redactor = self._build_redactor(recordings)
        if blind:
            exclusions["detail"] = self._redact_exclusion_details(exclusions, recordings)
        display_names = recordings.set_index("recording_id")["display_name"]
        self.issues = find_issues(self.curated, exclusions, self.limits, self.schema, display_names)

        recordings = _revert_corrections(recordings)
        egg_features = read_table(workspace.measurements_file, EGG_FEATURE_COLUMNS)
        recordings = recordings.assign(
            review_priority=compute_review_priority(self.issues),
            excluded=exclusions["reason"],
            swapped=screen_eggs(recordings, egg_features)["swapped"],
        )
        self.recordings = recordings.sort_values(
            ["review_priority", "display_session", "utterance"], ascending=[False, True, True]
        )

    def get_recording(self, key: str) -> TableRow:
        """Return the row `key` of `recordings`."""
        return get_row(self.recordings, key)

    @cached_property
    def entries(self) -> dict[str, FileEntry]:
        """The files of the source, by name."""
        return {entry.name: entry for entry in list_local_entries(self.workspace)}

    @cached_property
    def session_ids_by_name(self) -> SessionNameIndex:
        """The sessions that each valid `session_id` of a correction refers to."""
        return SessionNameIndex(self.recordings, self.sessions)

    def get_speaker_alias(self, given_speaker_id: str) -> str:
        """Return the display name of the speaker whose id in the source is `given_speaker_id`."""
        sessions = self.sessions
        speaker_ids = sessions.loc[sessions["given_speaker_id"] == given_speaker_id, "speaker_id"]
        is_speaker = self.recordings["speaker_id"].isin(speaker_ids)
        aliases = self.recordings.loc[is_speaker, "display_speaker"]
        return str(next(iter(aliases), REDACTED))

    def get_given_speaker_id(self, alias: str) -> str:
        """Return the source's id of the speaker displayed as `alias`, or `alias` if unknown."""
        recordings = self.recordings
        speaker_ids = recordings.loc[recordings["display_speaker"] == alias, "speaker_id"]
        is_speaker = self.sessions["speaker_id"].isin(speaker_ids)
        return next(iter(self.sessions.loc[is_speaker, "given_speaker_id"]), alias)

    def _get_measure_names(self, features: pd.DataFrame) -> list[str]:
        """Return the numeric columns of `features` that are not session metadata."""
        return [
            name
            for name, column in self.schema.columns.items()
            if name in features
            and column.dtype in ("float64", "Int64")
            and column.group != "session"
        ]

    def _build_redactor(self, recordings: pd.DataFrame) -> Redactor:
        """Return the redactor for free text on the page. It changes nothing unless `blind`."""
        if not self.blind:
            return Redactor()
        ids = []
        if self.id_dtype == "str":  # only public corpora have integer ids, which the page shows
            ids = [*self.sessions["given_id"], *self.sessions["given_speaker_id"]]
        locations = self.workspace.params.source.paths.values()
        paths = [self.workspace.root, *map(self.workspace.resolve_path, locations)]
        files = [*recordings["file"], *recordings["egg_file"].dropna()]
        return Redactor(ids, files, map(str, paths))

    def _redact_exclusion_details(
        self, exclusions: pd.DataFrame, recordings: pd.DataFrame
    ) -> pd.api.extensions.ExtensionArray:
        """Return the column `detail` of `exclusions` without ids, file names and paths."""
        details_and_files = exclusions[["detail"]].join(recordings["file"]).to_numpy()
        # Removing the file name first makes many details equal, so the redactor's cache applies.
        details = [detail.replace(file, REDACTED) for detail, file in details_and_files]
        return pd.array([self.redactor.redact_text(detail) for detail in details], "str")

    def _add_display_columns(self, recordings: pd.DataFrame) -> pd.DataFrame:
        """Add the names that the page displays for each file, recording, session and speaker."""
        files = recordings["file"]
        names = recordings["recording_id"]
        sessions = recordings["session_id"]
        speakers = recordings["speaker_id"]
        if self.blind:
            files = "file " + _compute_aliases(files)
        # A public corpus is not pseudonymized, and letters in its ids may identify a clinic.
        if self.blind and self.corpus.public and self.id_dtype == "str":
            sessions = _compute_aliases(sessions)
            speakers = _compute_aliases(speakers)
            names = sessions + "-" + recordings["utterance"].fillna("")
        id_is_file_name = recordings["recording_id"] == recordings["file"]
        return recordings.assign(
            display_file=files,
            display_name=names.mask(id_is_file_name).fillna(files),
            display_session=sessions,
            display_speaker=speakers,
        )

    def _load_or_fit_limits(self, features: pd.DataFrame) -> ScreeningLimits:
        """Load the screening limits, or fit them: `repro cure` stops before they are stored."""
        path = self.workspace.get_limits_file("screening")
        if path.exists():
            return ScreeningLimits.load(path)
        unique_recordings = drop_duplicate_recordings(features)
        return ScreeningLimits.fit(unique_recordings, self.workspace.params.screening, {})


def _compute_aliases(names: pd.Series) -> pd.Series:
    return compute_opaque_keys(names).str[:_ALIAS_LENGTH]


def _revert_corrections(recordings: pd.DataFrame) -> pd.DataFrame:
    """Restore the source's values, so that any version of the corrections can be applied."""
    is_excluded_by_correction = recordings["fault"] == recordings["exclusion"]
    return recordings.assign(
        utterance=recordings["listed_utterance"],
        fault=recordings["fault"].mask(is_excluded_by_correction),
        swap=None,
    )


def get_row(table: pd.DataFrame, key: str) -> TableRow:
    """Return the row `key` of `table` as a dict, with None for missing values."""
    row = table.loc[key].to_dict()
    return {column: None if pd.isna(value) else value for column, value in row.items()}
