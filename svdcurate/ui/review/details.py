"""Build the JSON response about one recording.

In a blind review it contains no diagnosis, subset or model score.
"""

import math
from collections.abc import Iterator
from typing import NotRequired, TypedDict

import pandas as pd

from svdcurate.curation.exclusions import REASONS_OVERRIDDEN_BY_KEEP
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup
from svdcurate.errors import UnusableAudioError
from svdcurate.features.registry import find_groups_with_columns
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import TimeSpan
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.types import TableRow
from svdcurate.reasons import ExclusionReason
from svdcurate.ui.review.decisions import ReviewDecisions, is_correctable
from svdcurate.ui.review.listing import get_diagnoses, get_measure_title, to_json_list
from svdcurate.ui.review.recording import CorrectedRecording, RecordingMeasurement
from svdcurate.ui.review.snapshot import WorkspaceSnapshot
from svdcurate.utterances import PITCH_BY_UTTERANCE, VOWEL_BY_UTTERANCE

# Displayed in addition to the measures that have screening limits.
_ADDITIONAL_MEASURES = (
    "f0_median_hz",
    "egg_f0_hz",
    "pitch_floor_hz",
    "pitch_ceiling_hz",
    "voiced_pct",
    "duration_s",
    "clipped_pct",
    "level_dbfs",
)
_ACTIONS_WITH_ANONYMOUS_VALUES = ("utterance", "trim", "pitch_range", "sex", "age")


class MeasureValue(TypedDict):
    """One measure of a recording, with its reference ranges if it has screening limits."""

    name: str
    title: str
    value: float | None  # with the current corrections applied
    previous_value: float | None  # in the curated table
    limits: NotRequired[list[float | None]]  # lower and upper; None if unbounded
    healthy_range: NotRequired[list[float | None]]  # lower and upper


class CorrectionView(TypedDict):
    """A row of the corrections file, redacted for display."""

    id: str  # identifies the row in a request to remove it
    action: str
    value: str
    reason: str
    applies_to_session: bool


class RecordingDetails(TypedDict):
    """The JSON response that describes one recording."""

    file: str
    utterance: str | None
    sex: str | None
    age: float | None
    issues: list[str]  # descriptions, in order of decreasing priority
    measurement_error: str | None
    flags: str
    track: dict[str, list[float]] | None  # the pitch track and the pulses
    interval_s: TimeSpan | None  # the measured interval; None for the entire file
    swapped: bool  # whether the voice and EGG files are exchanged
    excluded: bool  # whether it is excluded for any reason
    stays_excluded: bool  # whether it would remain excluded after the action `fine`
    exclusion_reason: str | None  # why the corrections exclude it
    available_actions: list[str]
    reference_group: str  # the group whose limits apply
    values: list[MeasureValue]
    corrections: list[CorrectionView]
    unblinded: dict[str, str]  # diagnosis, subset and scores by label; empty in a blind review


def build_recording_details(key: str, decisions: ReviewDecisions) -> RecordingDetails:
    """Measure the recording `key` with `decisions` applied, and return its description."""
    snapshot = decisions.snapshot
    recording = CorrectedRecording.from_decisions(key, decisions)
    row = recording.row
    corrections = decisions.get_corrections(key)
    session = decisions.sessions.reindex([row["session_id"]])
    sex = to_json_list(session["sex"])[0]
    group = _find_reference_group(snapshot, row["utterance"], sex)
    measure_names = list(dict.fromkeys([*snapshot.limits.groups[group], *_ADDITIONAL_MEASURES]))
    values, track, interval = _measure_recording(recording, snapshot, measure_names)

    is_excluded_by_curation = _is_excluded_by_curation(row, corrections)
    # The action `fine` replaces an exclusion of this utterance, but not one of the entire session.
    has_utterance_exclusion = (
        (corrections["action"] == "exclude") & corrections["utterance"].notna()
    ).any()
    has_other_exclusion = bool(row["exclusion"]) and not has_utterance_exclusion
    return {
        "file": row["display_file"],
        "utterance": row["utterance"],
        "sex": sex,
        "age": to_json_list(session["age"].round(1))[0],
        "issues": snapshot.issues["description"][snapshot.issues.index == key].tolist(),
        "measurement_error": _redact_optional_text(snapshot, values.get("reason")),
        "flags": values.get("flags", ""),
        "track": track,
        "interval_s": interval,
        "swapped": recording.is_swapped,
        "excluded": is_excluded_by_curation or row["exclusion"] is not None,
        "stays_excluded": is_excluded_by_curation or has_other_exclusion,
        "exclusion_reason": _redact_optional_text(snapshot, row["exclusion"]),
        "available_actions": _get_available_actions(
            row, corrections, is_measurable=track is not None
        ),
        "reference_group": str(group),
        "values": list(_iter_measure_values(snapshot, key, group, measure_names, values)),
        "corrections": list(_iter_correction_views(key, decisions)),
        "unblinded": {} if snapshot.blind else _read_unblinded_fields(snapshot, row, session),
    }


def _redact_optional_text(snapshot: WorkspaceSnapshot, text: str | None) -> str | None:
    return snapshot.redactor.redact_text(text) if text else text


def _find_reference_group(
    snapshot: WorkspaceSnapshot, utterance: str | None, sex: str | None
) -> ScreeningGroup:
    """Return the most specific group with screening limits for `utterance` and `sex`."""
    utterance = utterance or ANY
    vowel = VOWEL_BY_UTTERANCE.get(utterance, utterance)
    pitch = PITCH_BY_UTTERANCE.get(utterance, ANY)
    return snapshot.limits.find_nearest_group(ScreeningGroup(vowel, pitch, sex or ANY))


def _measure_recording(
    recording: CorrectedRecording, snapshot: WorkspaceSnapshot, measure_names: list[str]
) -> RecordingMeasurement:
    """Measure `measure_names`. If the audio is unusable, the only value is the `reason`."""
    settings = MeasurementSettings.parse(
        features=find_groups_with_columns(measure_names),
        pitch_range=snapshot.workspace.params.measure.pitch_range,
    )
    try:
        return recording.measure_features(settings)
    except UnusableAudioError as error:
        return RecordingMeasurement({"reason": str(error)}, None, recording.interval)


def _is_excluded_by_curation(row: TableRow, corrections: pd.DataFrame) -> bool:
    """Return whether the last run excluded `row` for a reason that no correction overrides."""
    reason = row["excluded"]
    if reason == ExclusionReason.MULTIPLE_RECORDINGS:
        selected_paths = corrections.loc[corrections["action"] == "use", "value"]
        return not any(f"/{path.strip('/')}/" in f"/{row['file']}/" for path in selected_paths)
    if reason in REASONS_OVERRIDDEN_BY_KEEP:
        return not row["keep"] and row["swap"] is None
    return reason not in (None, ExclusionReason.EXCLUDED_BY_USER)


def _get_available_actions(
    row: TableRow, corrections: pd.DataFrame, *, is_measurable: bool
) -> list[str]:
    """Return the keys of DECISION_TYPES in decisions.js that apply to `row`."""
    if not is_correctable(row):
        return []
    has_multiple_files = row["excluded"] == ExclusionReason.MULTIPLE_RECORDINGS
    if has_multiple_files and _is_excluded_by_curation(row, corrections):
        return ["use"]  # any other action would also apply to the utterance's other files
    availability = {
        "fine": True,
        "exclude": True,
        "keep": row["excluded"] in REASONS_OVERRIDDEN_BY_KEEP,
        "swap": row["egg_file"] is not None,
        "utterance": True,
        "trim": True,
        "pitch_range": is_measurable,
        "speaker": row["speaker_id"] is not None,
    }
    return [action for action, is_available in availability.items() if is_available]


def _iter_measure_values(
    snapshot: WorkspaceSnapshot,
    key: str,
    group: ScreeningGroup,
    measure_names: list[str],
    values: TableRow,
) -> Iterator[MeasureValue]:
    """Yield each of `measure_names` that has a value in `values` or limits in `group`."""
    stored_values = snapshot.curated.reindex([key], columns=measure_names).astype("float64").iloc[0]
    for name in measure_names:
        fence = snapshot.limits.groups[group].get(name)
        value_pair = pd.Series([values.get(name), stored_values[name]], dtype="float64")
        value, previous_value = to_json_list(value_pair)
        if value is None and fence is None:
            continue
        measure = MeasureValue(
            name=name,
            title=get_measure_title(snapshot, name),
            value=value,
            previous_value=previous_value,
        )
        if fence is not None:
            limits = pd.Series([fence.limits.raw_lower[0], fence.limits.raw_upper[0]])
            measure["limits"] = to_json_list(limits.where(limits.abs() < math.inf))
            measure["healthy_range"] = [fence.healthy_low, fence.healthy_high]
        yield measure


def _iter_correction_views(key: str, decisions: ReviewDecisions) -> Iterator[CorrectionView]:
    snapshot = decisions.snapshot
    for correction in decisions.get_corrections(key).fillna({"value": ""}).itertuples():
        yield {
            "id": decisions.compute_row_id(correction.row),
            "action": correction.action,
            "value": _get_display_value(snapshot, str(correction.action), str(correction.value)),
            "reason": snapshot.redactor.redact_text(str(correction.reason)),
            "applies_to_session": pd.isna(correction.utterance),
        }


def _get_display_value(snapshot: WorkspaceSnapshot, action: str, value: str) -> str:
    """Return the `value` of a correction as the page may display it."""
    if not snapshot.blind or action in _ACTIONS_WITH_ANONYMOUS_VALUES:
        return value
    if action == "speaker_id":
        return snapshot.get_speaker_alias(value)
    return ""


def _read_unblinded_fields(
    snapshot: WorkspaceSnapshot, row: TableRow, session: pd.DataFrame
) -> dict[str, str]:
    """Return the diagnosis, the subset and the mean out-of-fold scores, where available."""
    workspace = snapshot.workspace
    speaker_id = row["speaker_id"]
    fields = {"Diagnosis": get_diagnoses(session).iloc[0]}
    if workspace.split_assignment_file.exists():
        assignment = read_table(workspace.split_assignment_file).set_index("speaker_id")
        fields["Subset"] = assignment["split"].get(speaker_id)
    for cohort in workspace.params.run.cohorts:
        path = workspace.get_models_directory(cohort, "reference") / "predictions.parquet"
        if not path.exists():
            continue
        predictions = read_table(path, ["speaker_id", "scheme", "score"])
        is_speaker = predictions["speaker_id"] == speaker_id
        scores = predictions[is_speaker & (predictions["scheme"] != "test")]["score"]
        if not scores.empty:
            fields[f"Reference score, {cohort}"] = f"{scores.mean():.2f}"
    return {label: value for label, value in fields.items() if not pd.isna(value)}
