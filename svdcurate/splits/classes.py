"""Selection of the sessions of a cohort that has `classes`."""

from itertools import combinations

import pandas as pd

from svdcurate.corpora.labels import HEALTHY, LabelSet, split_labels
from svdcurate.errors import UsageError
from svdcurate.io.console import format_list
from svdcurate.splits.cohorts import build_candidates, get_label_mask, resolve_label_names
from svdcurate.splits.reasons import SessionExclusion
from svdcurate.workspace.params import CohortParams, SplitParams


def select_class_candidates(
    sessions: pd.DataFrame,
    label_set: LabelSet,
    cohort: CohortParams,
    params: SplitParams,
    cohort_key: str,
) -> pd.DataFrame:
    """Return the sessions of `cohort.classes`, with `label` and any reason in `left_out`.

    `label` is the index of the class. `sessions` must be the full metadata: a speaker may fit
    another class in a session without audio. Raise UsageError, which names `cohort_key`, if a
    label is unknown or belongs to two classes.
    """
    session_labels = sessions["pathologies"].map(split_labels)
    names_by_class = _resolve_classes(cohort, label_set, set().union(*session_labels), cohort_key)
    is_healthy = sessions["healthy"].eq(True).fillna(False).astype(bool)
    memberships = pd.DataFrame(index=sessions.index)
    for label, names in enumerate(names_by_class.values()):
        memberships[label] = get_label_mask(sessions, label_set, names).astype(bool)
        if HEALTHY in names:
            memberships[label] |= is_healthy

    speaker_memberships = memberships.groupby(sessions["speaker_id"]).transform("any")
    is_ambiguous = speaker_memberships.sum(axis=1) > 1
    is_candidate = memberships.any(axis=1)
    if cohort.sole:
        is_candidate &= is_healthy | is_ambiguous | (session_labels.map(len) == 1)
    if cohort.sex:
        is_candidate &= sessions["sex"] == cohort.sex
    reasons = pd.Series(SessionExclusion.IN_SEVERAL_CLASSES, sessions.index, dtype="str")
    candidates = build_candidates(
        sessions, label_set, set().union(*names_by_class.values()), reasons[is_ambiguous], params
    )
    candidates = candidates.assign(label=memberships.to_numpy().argmax(axis=1), healthy=is_healthy)
    return candidates[is_candidate.astype(bool)]


def _resolve_classes(
    cohort: CohortParams, label_set: LabelSet, present_labels: set[str], cohort_key: str
) -> dict[str, set[str]]:
    """Return the names of each class's labels and groups, and validate that they are disjoint."""
    names_by_class = {}
    labels_by_class = {}
    all_labels = {HEALTHY, *label_set.by_name, *present_labels}
    for class_name, spellings in (cohort.classes or {}).items():
        try:
            names = resolve_label_names(spellings, label_set, present_labels, [HEALTHY])
        except UsageError as error:
            raise UsageError(f"{cohort_key}.classes.{class_name}: {error}") from error
        names_by_class[class_name] = names
        labels_by_class[class_name] = names & all_labels | {
            name for name in all_labels - {HEALTHY} if label_set.get_label(name).group in names
        }
    for first_class, second_class in combinations(labels_by_class, 2):
        if shared_labels := labels_by_class[first_class] & labels_by_class[second_class]:
            descriptions = [
                f"{name} ({', '.join((cohort.classes or {})[name])})"
                for name in (first_class, second_class)
            ]
            raise UsageError(
                f"{cohort_key}.classes: {' and '.join(descriptions)} overlap, because both include "
                f"{format_list(sorted(shared_labels))}. Keep each label in one class."
            )
    return names_by_class
