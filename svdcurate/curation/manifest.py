"""Building the manifest from the contents of a corpus.

The manifest has the corrections applied, contains only known labels and, for a private corpus, uses
pseudonyms. No later step reads the corpus's metadata or the corrections.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents
from svdcurate.corpora.labels import UNKNOWN_LABEL, LabelSet, join_labels, split_labels
from svdcurate.corpora.takes import rank_takes
from svdcurate.corpora.visit_labels import unify_visit_labels
from svdcurate.corpora.visit_privacy import mask_private_labels
from svdcurate.corpora.visits import add_session_index
from svdcurate.curation.annotations import SESSION_COLUMNS
from svdcurate.curation.corrections.decisions import add_decision_columns
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.session_lookup import Pseudonymizer, SessionNameIndex
from svdcurate.io.console import pluralize
from svdcurate.reasons import ExclusionReason, format_reason
from svdcurate.utterances import PITCH_BY_UTTERANCE, VOWEL_BY_UTTERANCE

logger = logging.getLogger(__name__)

# A private corpus's ages are clipped to this value, since a higher age could identify a speaker.
MAX_PRIVATE_AGE = 90

# The default value and the dtype of each optional column.
_SESSION_DEFAULTS = {
    "sex": (None, "str"),
    "age": (None, "float64"),
    "healthy": (None, "boolean"),
    "pathologies": ("", "str"),
    "recording_date": (None, "str"),
    "site": (None, "str"),
    "diagnosis": ("", "str"),
    "labels_complete": (True, "boolean"),
    "given_id": (None, "str"),
}
_RECORDING_DEFAULTS = {
    "egg_file": (None, "str"),
    "recording_id": (None, "str"),
    "fault": (None, "str"),
    "is_take": (False, "boolean"),
    "take_label": (None, "str"),
}
_ERRATA_DEFAULTS = {
    "erratum": (None, "str"),
    "erratum_reason": (None, "str"),
    "erratum_duration_s": (None, "float64"),
}


@dataclass(frozen=True)
class Manifest:
    """The tables of recordings and sessions that the index step writes."""

    recordings: pd.DataFrame
    sessions: pd.DataFrame


def build_manifest(
    corpus: Corpus,
    contents: CorpusContents,
    corrections: Corrections,
    *,
    synthetic: bool,
    pseudonymize: Pseudonymizer | None = None,
) -> Manifest:
    """Apply the errata of `corpus`, `corrections` and optionally `pseudonymize` to `contents`."""
    labels = contents.labels or corpus.labels
    original_sessions = _add_default_columns(contents.sessions, _SESSION_DEFAULTS)
    recordings = _add_default_columns(contents.recordings, _RECORDING_DEFAULTS)
    if corpus.load_errata is not None and not synthetic:
        recordings = recordings.merge(corpus.load_errata(original_sessions), how="left")
    recordings = _add_default_columns(recordings, _ERRATA_DEFAULTS)

    session_ids_by_name = SessionNameIndex(recordings, original_sessions, pseudonymize)
    corrections = corrections.resolve_sessions(session_ids_by_name)
    sessions = corrections.apply_to_sessions(original_sessions, labels)
    sessions = _separate_unknown_labels(sessions, labels)
    recordings = add_decision_columns(recordings, corrections, original_sessions, sessions)
    sessions["given_id"] = sessions["given_id"].fillna(sessions["session_id"].astype("str"))
    sessions["given_speaker_id"] = sessions["speaker_id"].astype("str")
    sessions["visit"] = _select_public_labels(sessions)
    sessions = add_session_index(sessions)
    sessions["visit_index"] = _renumber_recorded_visits(sessions, recordings)
    recordings["take_index"] = _compute_take_indices(recordings, sessions)
    sessions["given_site"] = sessions["site"]
    if pseudonymize is not None:
        sessions["site"] = _encode_sites(sessions["site"], pseudonymize)
        sessions["speaker_id"] = _pseudonymize_ids(sessions, "speaker", pseudonymize)
        sessions["session_id"] = _pseudonymize_ids(sessions, "session", pseudonymize)
        sessions["age"] = sessions["age"].clip(upper=MAX_PRIVATE_AGE)
        recordings["session_id"] = _pseudonymize_ids(recordings, "session", pseudonymize)
        recordings["recording_id"] = None

    recordings = recordings.merge(sessions[[*SESSION_COLUMNS, "site"]], how="left")
    lacks_metadata = recordings["speaker_id"].isna() & recordings["fault"].isna()
    recordings.loc[lacks_metadata, "fault"] = format_reason(
        ExclusionReason.NO_METADATA, "the table has no row for this recording"
    )
    default_ids = _build_recording_ids(recordings)
    recordings = recordings.assign(
        recording_id=recordings["recording_id"].astype("str").fillna(default_ids),
        vowel=recordings["utterance"].map(VOWEL_BY_UTTERANCE),
        pitch=recordings["utterance"].map(PITCH_BY_UTTERANCE),
        synthetic=synthetic,
    ).drop(columns=["is_replaced", "is_take", "take_label"])
    if sessions["site"].isna().all():
        del recordings["site"]
    return Manifest(recordings, sessions.assign(synthetic=synthetic))


def get_conflict_mask(recordings: pd.DataFrame) -> pd.Series:
    """Return a mask of the usable rows that share their session and utterance with another one."""
    usable_recordings = recordings[recordings["fault"].isna()]
    has_conflict = usable_recordings.duplicated(["session_id", "utterance"], keep=False)
    return has_conflict.reindex(recordings.index, fill_value=False)


def _add_default_columns(
    table: pd.DataFrame, defaults: Mapping[str, tuple[Any, Any]]
) -> pd.DataFrame:
    """Return `table` with a range index, and with each column of `defaults` in its dtype."""
    columns = {}
    for name, (default_value, dtype) in defaults.items():
        column = table[name] if name in table else pd.Series(default_value, table.index)
        columns[name] = column.astype(dtype)
    return table.assign(**columns).reset_index(drop=True)


def _select_public_labels(sessions: pd.DataFrame) -> pd.Series:
    """Return the `visit_label` of each session in one spelling, or null if it is private."""
    if "visit_label" not in sessions:
        return pd.Series(None, sessions.index, "str")
    labels = unify_visit_labels(sessions["visit_label"])
    public_labels = mask_private_labels(labels, sessions["speaker_id"])
    if private_count := labels.nunique() - public_labels.nunique():
        logger.info(
            f"visit is null for {pluralize(private_count, 'label')} that few speakers share, or "
            "that may be a date or an id. Select those visits by visit_index, or give them "
            "labels such as pre and post in a column visit."
        )
    return public_labels


def _renumber_recorded_visits(sessions: pd.DataFrame, recordings: pd.DataFrame) -> pd.Series:
    """Return `visit_index` without counting the visits that have no row in `recordings`.

    Copies of one corpus differ in whether their metadata lists such visits. Their index is null.
    """
    is_recorded = sessions["session_id"].isin(recordings["session_id"])
    visit_indices = sessions["visit_index"].where(is_recorded)
    return (visit_indices.groupby(sessions["speaker_id"]).rank(method="dense") - 1).astype("Int64")


def _compute_take_indices(recordings: pd.DataFrame, sessions: pd.DataFrame) -> pd.Series:
    """Return each recording's `take_index`. Excluded and missing files keep their indices."""
    is_take = recordings["is_take"].fillna(False) & ~recordings["is_replaced"]
    takes = recordings[is_take]
    visits = sessions.set_index("session_id")[["speaker_id", "visit_index"]]
    keys = takes[["session_id", "utterance"]].join(visits, on="session_id")
    files = takes["file"].str.replace(r" \(row .*\)$", "", regex=True)  # ends a missing file's name
    indices = rank_takes(keys.drop(columns="session_id"), takes["take_label"], files)
    return indices.reindex(recordings.index, fill_value=0)


def _separate_unknown_labels(sessions: pd.DataFrame, label_set: LabelSet) -> pd.DataFrame:
    """Replace each label that is not in `label_set` with UNKNOWN_LABEL.

    The original text moves to the column `unknown_labels`, which no later table has.
    """
    pathologies = []
    unknown_labels = []
    for names in sessions["pathologies"].map(split_labels):
        pathologies.append(
            join_labels({name if label_set.is_known(name) else UNKNOWN_LABEL for name in names})
        )
        unknown_labels.append(join_labels(name for name in names if not label_set.is_known(name)))
    return sessions.assign(pathologies=pathologies, unknown_labels=unknown_labels)


def _encode_sites(sites: pd.Series, pseudonymize: Pseudonymizer) -> pd.Series:
    """Replace each site name with a keyed code that ignores letter case and spacing."""
    codes = {
        name: pseudonymize("site", " ".join(name.casefold().split()))
        for name in sites.dropna().unique()
    }
    return sites.map(codes).astype("str")


def _pseudonymize_ids(table: pd.DataFrame, kind: str, pseudonymize: Pseudonymizer) -> pd.Series:
    """Return the pseudonyms of the column `{kind}_id` of `table`."""
    original_ids = table[f"{kind}_id"]
    pseudonyms = {
        original_id: pseudonymize(kind, original_id)
        for original_id in original_ids.dropna().unique()
    }
    return original_ids.map(pseudonyms).astype("str")


def _build_recording_ids(recordings: pd.DataFrame) -> pd.Series:
    """Return "SESSION-UTTERANCE" for each row, with a suffix such as "#2" if it is not unique.

    A row without a session or an utterance gets its file name.
    """
    ids = recordings["session_id"].astype("str") + "-" + recordings["utterance"].astype("str")
    ids = ids.mask(recordings["is_replaced"], ids + "#replaced")
    occurrence_numbers = ids.groupby(ids).cumcount() + 1
    numbered_ids = ids + "#" + occurrence_numbers.astype("Int64").astype("str")
    is_duplicated = ids.duplicated(keep=False) & ids.notna()
    return ids.mask(is_duplicated, numbered_ids).fillna(recordings["file"])
