"""Applying corrections.csv to the tables of a source release."""

from dataclasses import replace

import pandas as pd

from svdcurate.corpora.base import CorpusContents
from svdcurate.curation.ages import truncate_ages
from svdcurate.curation.annotations import SESSION_COLUMNS, annotate_sessions, refresh_duplicates
from svdcurate.curation.corrections.bindings import AudioIdentity, SourceRecording
from svdcurate.curation.corrections.decisions import add_decision_columns
from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.curation.corrections.matching import CorrectionMatcher
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.manifest import MAX_PRIVATE_AGE
from svdcurate.errors import SourceError
from svdcurate.features.session_indices import pair_phrases
from svdcurate.io.console import join_words
from svdcurate.pipeline.release_source.tables import SourceTables
from svdcurate.reasons import ExclusionReason, parse_reasons
from svdcurate.workspace.paths import Workspace

_SUPPORTED_ACTIONS = ("exclude", "withdraw", "pathologies", "sex", "age")
_CORRECTED_COLUMNS = ["sex", "age", "healthy", "pathologies"]
_ANNOTATION_COLUMNS = [
    "pathologies_en", "pathology_groups", "minor", "singer", "repeat_session", "ever_patient",
    "visit", "visit_index",
]  # fmt: skip


class ReleaseCorrectionMatcher(CorrectionMatcher):
    """A matcher that identifies recordings by the audio hashes in a release.

    A release has no file names, so a recording's `recording_id` is used as its `file`.
    """

    def __init__(
        self,
        workspace: Workspace,
        log: CorrectionLog,
        corrections: Corrections,
        tables: SourceTables,
    ) -> None:
        corrections.table.reject_rows(
            ~corrections.rows["action"].isin(_SUPPORTED_ACTIONS),
            "action",
            "The source is a release, which has no audio and no dates. It supports only "
            f"{join_words(_SUPPORTED_ACTIONS)}. Remove the row, or use the recordings as the "
            "source.",
        )
        recordings = tables.features[["session_id", "utterance", "audio_hash"]]
        recordings = recordings.assign(file=tables.features["recording_id"])
        contents = CorpusContents(recordings, tables.sessions[SESSION_COLUMNS])
        super().__init__(workspace, log, corrections, contents, {})

    def _list_recordings(self) -> list[SourceRecording]:
        return [
            SourceRecording(AudioIdentity(row.audio_hash), row.file, row.utterance, row.session_id)
            for row in self._contents.recordings.astype(object).itertuples()
        ]


def apply_corrections(
    tables: SourceTables, corrections: Corrections
) -> tuple[SourceTables, pd.DataFrame]:
    """Return the corrected `tables`, and the manifest's table of recordings.

    The sessions of `corrections` must be resolved. Raise SourceError if no recording remains.
    """
    corpus = tables.corpus
    sessions = corrections.apply_to_sessions(tables.sessions, corpus.labels)
    if not corpus.public:
        sessions["age"] = truncate_ages(sessions)["age"].clip(upper=MAX_PRIVATE_AGE)
    features = tables.features.drop(columns=_CORRECTED_COLUMNS)
    features = features.merge(sessions[["session_id", *_CORRECTED_COLUMNS]], how="left")
    recordings = features[["recording_id", *SESSION_COLUMNS, "utterance", "vowel", "pitch"]].assign(
        file=features["recording_id"], fault=None, synthetic=features["synthetic"]
    )
    recordings = add_decision_columns(recordings, corrections, tables.sessions, sessions)

    is_excluded = recordings["exclusion"].notna()
    if is_excluded.all():
        raise SourceError("corrections.csv excludes every recording of the release.")
    excluded = recordings[is_excluded].join(parse_reasons(recordings["exclusion"]))
    exclusions = pd.concat([tables.exclusions, excluded[tables.exclusions.columns]])
    withdrawn = excluded[excluded["reason"] == ExclusionReason.WITHDRAWN]
    is_withdrawn = exclusions["speaker_id"].isin(withdrawn["speaker_id"])
    exclusions["reason"] = exclusions["reason"].mask(is_withdrawn, ExclusionReason.WITHDRAWN)

    excluded_hashes = features.loc[is_excluded, "audio_hash"]
    phrase_rows = pair_phrases(features)
    has_excluded_phrase = phrase_rows.isin(excluded.index)
    unpaired_ids = features.loc[phrase_rows.index[has_excluded_phrase], "session_id"]
    features = features[~is_excluded].drop(columns=_ANNOTATION_COLUMNS, errors="ignore")
    features = annotate_sessions(features, sessions, corpus.labels)
    features = refresh_duplicates(features, excluded_hashes)
    # The indices of a session are computed from its a_n and the phrase of that session or take.
    is_index_input = excluded["utterance"].isin(["a_n", "phrase"])
    has_indices = ~tables.indices["session_id"].isin(excluded.loc[is_index_input, "session_id"])
    has_indices &= ~tables.indices["session_id"].isin(unpaired_ids)
    index_columns = tables.indices.columns.intersection(features.select_dtypes("float").columns)
    lost_session_ids = tables.indices.loc[~has_indices, "session_id"]
    features.loc[features["session_id"].isin(lost_session_ids), index_columns] = None
    corrected_tables = replace(
        tables,
        features=features,
        exclusions=exclusions,
        indices=tables.indices[has_indices],
        sessions=sessions,
    )
    return corrected_tables, recordings
