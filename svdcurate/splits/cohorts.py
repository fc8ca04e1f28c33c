"""Selection of the sessions that qualify as a cohort's cases and controls."""

from collections.abc import Iterable

import pandas as pd

from svdcurate.corpora.labels import HEALTHY, NOT_A_VOICE_DISORDER, LabelSet, split_labels
from svdcurate.splits.reasons import SessionExclusion
from svdcurate.splits.selection import get_corpus_columns
from svdcurate.workspace.params import CohortParams, SplitParams

_COLUMNS = ["session_id", "speaker_id", "sex", "age", "recording_date", "session_index"]


def describe_unreleased_input(cohort: CohortParams, params: SplitParams) -> str | None:
    """Return why `cohort` cannot be built from a release, or None if it can."""
    if cohort.diagnosis_contains:
        return "diagnosis_contains needs the diagnoses' free text, and the source is a release"
    if params.date_within_years is not None and not cohort.rating:
        return "split.date_within_years needs the recording dates, and the source is a release"
    return None


def select_cohort_candidates(
    sessions: pd.DataFrame, label_set: LabelSet, cohort: CohortParams, params: SplitParams
) -> pd.DataFrame:
    """Return the cases and controls of `cohort`, with `label` and any reason in `left_out`.

    `sessions` must be the full metadata: a control may be a patient in a session without audio.
    """
    session_labels = sessions["pathologies"].map(split_labels)
    speaker_ids = sessions["speaker_id"]
    is_healthy = sessions["healthy"].eq(True).fillna(False)
    present_labels: set[str] = set().union(*session_labels)
    case_names = resolve_label_names(cohort.labels, label_set, present_labels)
    control_names = resolve_label_names(
        cohort.against or [HEALTHY], label_set, present_labels, [HEALTHY]
    )
    is_patient_control = get_label_mask(sessions, label_set, control_names)
    if case_names:
        is_case = get_label_mask(sessions, label_set, case_names)
    else:
        present_groups = {label_set.get_label(name).group for name in present_labels}
        disorder_groups = present_groups - {NOT_A_VOICE_DISORDER}
        is_case = get_label_mask(sessions, label_set, disorder_groups) & ~is_patient_control
    is_case_speaker = speaker_ids.isin(speaker_ids[is_case])
    is_in_both_classes = is_case_speaker & speaker_ids.isin(speaker_ids[is_patient_control])
    if cohort.sole:
        has_single_label = session_labels.map(len) == 1
        is_case = is_case & has_single_label
        is_patient_control = is_patient_control & has_single_label
    if cohort.diagnosis_contains:
        is_case &= sessions["diagnosis"].str.contains(
            cohort.diagnosis_contains, case=False, regex=False
        )
    is_candidate = is_case | is_patient_control
    if HEALTHY in control_names:
        is_candidate |= is_healthy
    if cohort.sex:
        is_candidate &= sessions["sex"] == cohort.sex

    reasons = pd.Series(SessionExclusion.IN_BOTH_CLASSES, sessions.index, dtype="str")
    candidates = build_candidates(
        sessions, label_set, case_names | control_names, reasons[is_in_both_classes], params
    )
    return candidates.assign(label=is_case.astype(int))[is_candidate.astype(bool)]


def resolve_label_names(
    spellings: Iterable[str],
    label_set: LabelSet,
    present_labels: set[str],
    keywords: Iterable[str] = (),
) -> set[str]:
    """Return the labels, groups and `keywords` that `spellings` name, or raise UsageError."""
    extra_names = [*keywords, *label_set.groups, *sorted(present_labels - label_set.by_name.keys())]
    return {label_set.resolve_name(spelling, extra_names) for spelling in spellings}


def get_label_mask(sessions: pd.DataFrame, label_set: LabelSet, names: set[str]) -> pd.Series:
    """Return a mask of the patients' `sessions` that have a label or a group in `names`."""
    matching_cells = [
        cell
        for cell in sessions["pathologies"].unique()
        if label_set.expand_label_groups(split_labels(cell)) & names
    ]
    is_patient = sessions["healthy"].eq(False).fillna(False)
    return is_patient & sessions["pathologies"].isin(matching_cells)


def build_candidates(
    sessions: pd.DataFrame,
    label_set: LabelSet,
    selected_names: set[str],
    class_conflicts: pd.Series,
    params: SplitParams,
) -> pd.DataFrame:
    """Return the columns of `sessions` that a split needs, with any reason in `left_out`.

    `selected_names` are the labels of all classes. `class_conflicts` has the reason for each
    session whose speaker fits more than one class.
    """
    session_labels = sessions["pathologies"].map(split_labels)
    speaker_ids = sessions["speaker_id"]
    is_healthy = sessions["healthy"].eq(True).fillna(False)
    is_patient = sessions["healthy"].eq(False).fillna(False)
    singer_labels = {label.name for label in label_set.by_name.values() if label.singer}
    has_singer_label = session_labels.map(singer_labels.intersection).astype(bool)
    # Only the sessions of a source release have these two columns.
    is_singer = speaker_ids.isin(speaker_ids[has_singer_label])
    is_singer |= sessions.get("singer_in_omitted_session", False)
    is_ever_patient = speaker_ids.isin(speaker_ids[is_patient])
    is_ever_patient |= sessions.get("patient_in_omitted_session", False)
    # If several reasons apply, the last one takes precedence.
    reasons = pd.Series(None, sessions.index, dtype="str")
    reasons[is_healthy & is_ever_patient] = SessionExclusion.PATIENT_IN_OTHER_SESSION
    reasons.update(class_conflicts)
    if not params.singers and singer_labels.isdisjoint(selected_names):
        reasons[is_singer] = SessionExclusion.SINGER
    reasons[sessions["age"] < params.min_age] = SessionExclusion.UNDER_MIN_AGE
    columns = [*_COLUMNS, *get_corpus_columns(sessions)]
    return sessions[columns].assign(
        left_out=reasons, singer=is_singer, ever_patient=is_ever_patient
    )
