"""Columns and flags that are added to curated recordings, and by which cohorts select them."""

from itertools import starmap

import pandas as pd

from svdcurate.corpora.labels import LabelSet, join_labels, split_labels
from svdcurate.corpora.visits import sort_sessions
from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import add_flag, remove_flag
from svdcurate.utterances import CORNER_VOWELS, PHRASE, VOWEL_BY_UTTERANCE

SESSION_COLUMNS = ["session_id", "speaker_id", "sex", "age", "healthy", "pathologies"]
MIN_ADULT_AGE = 18
_DISPLAY_NAMES = {vowel: f"/{vowel}/" for vowel in CORNER_VOWELS} | {"speech": "speech"}


def annotate_sessions(
    features: pd.DataFrame, sessions: pd.DataFrame, label_set: LabelSet
) -> pd.DataFrame:
    """Return `features` with the columns that are derived from each recording's session.

    These are `pathologies_en`, `pathology_groups`, `minor`, `singer`, `ever_patient`, `visit`,
    `visit_index` and `repeat_session`. That is true after a speaker's first session in `features`,
    so also for the session of a repeated take.
    """
    patient_ids = sessions.loc[sessions["healthy"].eq(False).fillna(False), "speaker_id"]
    sessions = sessions[sessions["session_id"].isin(features["session_id"])]
    sessions = sort_sessions(sessions).set_index("session_id")
    session_labels = [
        [label_set.get_label(name) for name in split_labels(text)]
        for text in sessions["pathologies"]
    ]
    annotations = {
        "pathologies_en": [
            join_labels(label.english for label in labels) for labels in session_labels
        ],
        "pathology_groups": [
            join_labels({label.group for label in labels}) for labels in session_labels
        ],
        "minor": sessions["age"] < MIN_ADULT_AGE,
        "singer": [any(label.singer for label in labels) for labels in session_labels],
        "visit": sessions["visit"],
        "visit_index": sessions["visit_index"],
        "repeat_session": sessions["speaker_id"].duplicated(),
        "ever_patient": sessions["speaker_id"].isin(patient_ids)
        | sessions.get("patient_in_omitted_session", False),
    }
    features = features.join(pd.DataFrame(annotations, sessions.index), on="session_id")
    is_corrected = features["session_id"].isin(sessions.index[sessions["corrected"] != ""])
    add_flag(features, is_corrected, CurationFlag.METADATA_CORRECTED)
    return features


def get_vowel_mismatches(detected: pd.Series, expected: pd.Series) -> pd.Series:
    """Compare the column `heard_vowel` (`detected`) with the `expected` vowel or phrase.

    Return the detail of CurationFlag.VOWEL_MISMATCH, such as "/i/, not /a/", for the rows in which
    `detected` rules out `expected`, and null for the others.
    """
    pairs = zip(detected.astype("str").fillna(""), expected.replace(PHRASE, "speech"), strict=True)
    return pd.Series(list(starmap(_describe_mismatch, pairs)), detected.index, "str")


def _describe_mismatch(detected: str, expected: str) -> str | None:
    """Return the detail for one row of `get_vowel_mismatches`."""
    candidates = detected.split(" or ")
    if not detected or expected not in _DISPLAY_NAMES or expected in candidates:
        return None
    detected_names = " or ".join(_DISPLAY_NAMES[candidate] for candidate in candidates)
    return f"{detected_names}, not {_DISPLAY_NAMES[expected]}"


def flag_vowel_mismatches(features: pd.DataFrame) -> None:
    """Flag, in place, the rows whose detected vowel contradicts their utterance.

    They are not excluded, because a very hoarse voice, or one with little high-frequency energy,
    can be classified as another vowel.
    """
    if "heard_vowel" in features:
        expected_vowels = features["utterance"].replace(VOWEL_BY_UTTERANCE)
        mismatches = get_vowel_mismatches(features["heard_vowel"], expected_vowels)
        add_flag(features, mismatches.notna(), CurationFlag.VOWEL_MISMATCH, mismatches)


def mark_duplicates(features: pd.DataFrame, audio_hashes: pd.Series) -> pd.DataFrame:
    """Return `features` with the column `duplicate_of`, and with a flag on identical recordings.

    Among recordings with the same samples, the original is the first session's recording at normal
    pitch, and all others get `duplicate_of`. If they belong to several speakers, the true speaker
    is unknown, and all of them get it. `audio_hashes` must be those of the untrimmed audio, so that
    a trimmed copy is still a duplicate.
    """
    columns = ["recording_id", "speaker_id", "session_id", "repeat_session", "utterance", "pitch"]
    candidates = features[columns].assign(audio_hash=audio_hashes)
    duplicates = candidates[candidates["audio_hash"].duplicated(keep=False)]
    duplicates = duplicates.assign(is_other_pitch=duplicates["pitch"] != "normal")
    duplicates = duplicates.sort_values(
        ["repeat_session", "session_id", "is_other_pitch", "utterance"]
    )
    groups = duplicates.groupby("audio_hash")
    first_ids = groups["recording_id"].transform("first")
    last_ids = groups["recording_id"].transform("last")
    is_first = duplicates["recording_id"] == first_ids
    counterpart_ids = first_ids.mask(is_first, last_ids)
    is_original = is_first & (groups["speaker_id"].transform("nunique") == 1)
    features = features.assign(duplicate_of=counterpart_ids[~is_original])
    has_counterpart = counterpart_ids.reindex(features.index).notna()
    add_flag(features, has_counterpart, CurationFlag.DUPLICATE, counterpart_ids)
    return features


def refresh_duplicates(features: pd.DataFrame, audio_hashes: pd.Series) -> pd.DataFrame:
    """Return `features` with `mark_duplicates` applied again to the rows with `audio_hashes`."""
    rows = features[features["audio_hash"].isin(audio_hashes)].copy()
    if rows.empty:
        return features
    remove_flag(rows, CurationFlag.DUPLICATE)
    rows = mark_duplicates(rows, rows["audio_hash"])
    return pd.concat([features.drop(rows.index), rows]).loc[features.index]


def drop_duplicate_recordings(features: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `features` whose `duplicate_of` is null."""
    return features[features["duplicate_of"].isna()]


def get_normative_mask(features: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows of healthy adults who are not patients in any session."""
    is_healthy = features["healthy"].fillna(False).astype(bool)
    # Format 1 has no column `ever_patient`, so only its patients with a recording are detected.
    is_patient = features.get("ever_patient", features["healthy"].eq(False).fillna(False))
    patient_ids = features["speaker_id"][is_patient]
    return is_healthy & ~features["minor"] & ~features["speaker_id"].isin(patient_ids)
