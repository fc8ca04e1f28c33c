"""Measurement of new recordings with the settings of a reference dataset."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from svdcurate.analysis.check.metadata import TASKS_WITHOUT_VOWEL, MetadataHints
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.corpora.task_names import OTHER_TASK, OTHER_TASK_REASON, UNSPECIFIED_VOWEL
from svdcurate.curation.annotations import get_vowel_mismatches
from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import MeasurementFlag, add_flag, format_flag, has_flag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.features.groups.voice import VoiceFlag
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.tables.parquet import read_table
from svdcurate.reasons import AudioReason, format_reason
from svdcurate.utterances import CORNER_VOWELS, PHRASE, UNCUT
lazy from svdcurate.features.batch import WorkerConfig, measure_entries
lazy from svdcurate.features.table import build_measurement_table

_DURATION_TOLERANCE_S = 0.001
_MAX_CUT_DURATION_S = 2.5  # nearly all of the database's cut vowels are shorter


def measure_entries_like_reference(
    reference: ReferenceDataset, entries: Sequence[FileEntry], hints: MetadataHints, jobs: int
) -> pd.DataFrame:
    """Measure `entries` with the settings of `reference`, and return one row per entry.

    The measurements are followed by the metadata from `hints` and by `released_as`, the
    `recording_id` of the reference recording with the same samples. A recording that `reference`
    contains gets the stored values, so later changes to the measurement code do not affect it.
    """
    file_names = pd.Series([entry.name for entry in entries])
    declared_metadata = hints.resolve_metadata(file_names)
    tasks = declared_metadata["vowel"]
    declared_metadata["vowel"] = tasks.mask(tasks.isin(TASKS_WITHOUT_VOWEL))
    table = _measure_recordings(reference, entries, declared_metadata, jobs)
    table.loc[tasks == OTHER_TASK, "reason"] = OTHER_TASK_REASON

    released_rows = _find_released_rows(reference, table["audio_hash"])
    released_ids = released_rows["recording_id"].rename("released_as")
    # The hash covers the entire file, but the release may have measured another interval of it.
    is_released = (released_rows["duration_s"] - table["duration_s"]).abs() < _DURATION_TOLERANCE_S
    released_rows = released_rows.where(is_released)
    if is_released.any():
        numeric_columns = table.columns.intersection(released_rows.select_dtypes("number").columns)
        table.loc[is_released, numeric_columns] = released_rows.loc[is_released, numeric_columns]
    released_vowels = released_rows["vowel"].fillna(released_rows["utterance"])
    metadata = declared_metadata.fillna(released_rows.assign(vowel=released_vowels))

    is_uncut = (table["duration_s"] > _MAX_CUT_DURATION_S) | (table["steady_start_s"] > 0)
    is_uncut &= ~is_released & (metadata["pitch"] != "low-high-low")
    _mark_vowel_mismatches(table, metadata["vowel"].mask(is_released), hints)
    _reject_vowels_as_speech(table, is_uncut & (metadata["vowel"] == PHRASE))

    # The interval of an uncut recording is compared with the limits of its detected vowel.
    detected_vowels = table["heard_vowel"].where(~table["heard_vowel"].str.contains("speech"))
    is_undeclared = is_uncut & (metadata["vowel"].isna() | (metadata["vowel"] == UNCUT))
    is_undeclared |= (tasks == UNSPECIFIED_VOWEL) & metadata["vowel"].isna()
    metadata["vowel"] = metadata["vowel"].mask(is_undeclared, get_top_candidates(detected_vowels))

    if "heard" not in reference.settings.features:
        table = table.drop(columns="heard_vowel")
    return pd.concat([table, metadata, released_ids], axis=1)


def get_top_candidates(detected_vowels: pd.Series) -> pd.Series:
    """Return the most likely candidate of each `heard_vowel` value, such as "a" for "a or u"."""
    return detected_vowels.str.replace(" or .*", "", regex=True)


def _measure_recordings(
    reference: ReferenceDataset, entries: Sequence[FileEntry], metadata: pd.DataFrame, jobs: int
) -> pd.DataFrame:
    """Measure the feature groups of `reference` and `heard_vowel` for each of `entries`."""
    feature_groups = tuple(dict.fromkeys([*reference.settings.features, "heard"]))
    settings = replace(reference.settings, features=feature_groups)
    sexes = metadata["sex"].dropna().to_dict()  # the formant ceiling depends on the sex
    utterances = metadata["vowel"].replace(UNCUT, None).dropna().to_dict()
    annotated_entries = [
        entry._replace(sex=sexes.get(index), utterance=utterances.get(index))
        for index, entry in enumerate(entries)
    ]
    results = measure_entries(annotated_entries, settings, WorkerConfig(jobs))
    rows = [result.row for result in results]
    return build_measurement_table(rows, [entry.name for entry in entries], settings)


def _find_released_rows(reference: ReferenceDataset, audio_hashes: pd.Series) -> pd.DataFrame:
    """Return the row of `reference` for each of `audio_hashes`, or nulls if it has none.

    Among recordings with the same hash, the one that is not marked as a duplicate is returned.
    """
    return (
        read_table(reference.features_path)
        .sort_values("duplicate_of", na_position="first", kind="stable")
        .drop_duplicates("audio_hash")
        .set_index("audio_hash")
        .reindex(audio_hashes)
        .set_axis(audio_hashes.index)
    )


def _reject_vowels_as_speech(table: pd.DataFrame, is_phrase: pd.Series) -> None:
    """Set `reason` in the rows of `is_phrase` whose `heard_vowel` rules out speech."""
    detected_vowels = table["heard_vowel"]
    is_vowel = is_phrase & detected_vowels.notna() & ~detected_vowels.str.contains("speech")
    table.loc[is_vowel, "reason"] = format_reason(
        AudioReason.NO_SPEECH, "it holds only a sustained vowel; ask for a vowel"
    )


def _mark_vowel_mismatches(
    table: pd.DataFrame, declared_vowels: pd.Series, hints: MetadataHints
) -> None:
    """Flag or reject the rows of `table` whose detected vowel differs from `declared_vowels`.

    A clear mismatch sets `reason` if `hints.vowel` requested the vowel, and adds a flag if the
    vowel comes from a file name or a table. EGG signals and pure tones have their own flags and
    are skipped.
    """
    mismatches = get_vowel_mismatches(
        table["heard_vowel"], declared_vowels.where(declared_vowels != PHRASE)
    )
    is_voice = ~has_flag(table, ScreenFlag.POSSIBLE_EGG, ScreenFlag.EGG, VoiceFlag.PURE_TONE)
    is_mismatch = is_voice & mismatches.notna()

    top_candidates = get_top_candidates(table["heard_vowel"])
    is_uncertain = declared_vowels.isin(CORNER_VOWELS) & top_candidates.notna()
    is_uncertain &= top_candidates != declared_vowels
    is_uncertain &= is_voice & ~is_mismatch & ~has_flag(table, MeasurementFlag.UNCERTAIN_VOWEL)
    add_flag(table, is_uncertain, MeasurementFlag.UNCERTAIN_VOWEL)

    if hints.vowel is None:
        add_flag(table, is_mismatch, CurationFlag.VOWEL_MISMATCH, mismatches)
    else:
        descriptions = format_flag(CurationFlag.VOWEL_MISMATCH, mismatches)
        details = "it " + descriptions + "; listen to it, or ask for another vowel"
        table.loc[is_mismatch, "reason"] = format_reason(AudioReason.NO_SUCH_VOWEL, details)
