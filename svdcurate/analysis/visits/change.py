"""Each speaker's change between two visits, and its reliable change index."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from svdcurate.analysis.visits.data import (
    VisitData,
    describe_non_positive_values,
    format_omitted_speakers,
)
from svdcurate.analysis.visits.group_change import build_group_table
from svdcurate.analysis.visits.icc import RELIABLE_CHANGE_THRESHOLD
from svdcurate.analysis.visits.measurement_error import (
    MeasurementError,
    estimate_healthy_errors,
    read_errors,
)
from svdcurate.analysis.visits.measures import Measure, apply_scale
from svdcurate.analysis.visits.mixed_model import build_model_table
from svdcurate.analysis.visits.plain_table import TableSource
from svdcurate.curation.visit_columns import get_visit_mask
from svdcurate.errors import UsageError
from svdcurate.io.console import format_list, pluralize

ALL_SPEAKERS = "all"
_OUTCOMES_BY_IMPROVEMENT = {  # for a reliable decrease, and a reliable increase
    "increase": ("worse", "better"),
    "decrease": ("better", "worse"),
    None: ("decreased", "increased"),
}


@dataclass(frozen=True)
class ChangeResult:
    """The tables of `svdcurate.change`. Those of the groups are computed on first access."""

    data: VisitData  # each measure has the scale of its error
    visits: pd.DataFrame  # `data.visits`, with a name in each `visit`
    from_visit: str
    to_visit: str
    errors: dict[str, MeasurementError]
    speaker_groups: pd.Series  # by `speaker_id`; null for a speaker without a group
    speakers: pd.DataFrame
    notes: list[str]  # sentences on the speakers who were used and omitted, and on the error

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The paired statistics, with a row per group and measure."""
        return self.data.label_table(build_group_table(self.speakers, self.data.measures))

    @cached_property
    def model(self) -> pd.DataFrame:
        """The mixed model, with a row per group, measure and visit. Empty for two visits."""
        table = build_model_table(
            self.visits, self.data.measures, self.speaker_groups, self.from_visit
        )
        return self.data.label_table(table)


def compute_change(
    data: VisitData,
    from_visit: str | int,
    to_visit: str | int,
    reliability: TableSource | None = None,
) -> ChangeResult:
    """Return the change in each measure of `data` between two visits, given by label or index.

    The error is from the table `reliability`, or else from the healthy speakers. Raise UsageError
    if a visit is unknown, or if no speaker has both.
    """
    visit_names = _name_visits(data.visits, from_visit, to_visit)
    named_visits = data.visits.assign(visit=visit_names)
    before = named_visits[_get_unambiguous_mask(data.visits, from_visit)].drop_duplicates(
        "speaker_id"
    )
    after = named_visits[_get_unambiguous_mask(data.visits, to_visit)].drop_duplicates("speaker_id")
    if before.index.equals(after.index):
        raise UsageError(f"--from and --to are both the visit '{from_visit}'. Name two visits.")
    paired_before = before[before["speaker_id"].isin(after["speaker_id"])]
    paired_after = after[after["speaker_id"].isin(before["speaker_id"])]
    if paired_before.empty:
        raise UsageError(
            f"No speaker has both visits '{from_visit}' and '{to_visit}'. Check that speaker_id "
            "is the same in all visits of a speaker."
        )
    if reliability is None:
        paired_visits = data.visits.loc[paired_before.index.union(paired_after.index)]
        estimates = estimate_healthy_errors(data, paired_visits)
    else:
        estimates = read_errors(reliability, data)
    errors = estimates.by_measure
    measures = {
        name: replace(measure, scale=errors[name].scale) if name in errors else measure
        for name, measure in data.measures.items()
    }
    speaker_groups = _assign_groups(data.visits, before)
    tables = [
        _compare_visits(measure, errors.get(name), paired_before, paired_after, data.take_counts)
        for name, measure in measures.items()
    ]
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    table["group"] = table["speaker_id"].map(speaker_groups)
    data = replace(data, measures=measures, synthetic=data.synthetic or estimates.synthetic)
    notes = [
        *_describe_speakers(data, before, after, speaker_groups),
        *_describe_ambiguities(named_visits, before, after),
        *_describe_mixed_labels(data.visits, before, after),
        describe_non_positive_values(data),
        *estimates.notes,
    ]
    return ChangeResult(
        data=data,
        visits=named_visits,
        from_visit=before["visit"].iloc[0],
        to_visit=after["visit"].iloc[0],
        errors=errors,
        speaker_groups=speaker_groups,
        speakers=data.label_table(table),
        notes=[note for note in notes if note],
    )


def _get_unambiguous_mask(visits: pd.DataFrame, visit: str | int) -> pd.Series:
    """Return `get_visit_mask`. Raise UsageError for an index that may mean a label, as 1 for V1."""
    is_selected = get_visit_mask(visits, visit)
    if isinstance(visit, str) and visit.isdecimal():
        has_number = visits["visit"].str.contains(rf"(?:^|\D)0*{int(visit)}(?:\D|$)")
        if has_number.any() and not (has_number & is_selected).any():
            raise UsageError(
                f"The visit '{visit}' may be a visit_index, which counts from 0, or the label "
                f"'{visits.loc[has_number, 'visit'].iloc[0]}'. Pass a full label."
            )
    return is_selected


def _name_visits(visits: pd.DataFrame, *selected_visits: str | int) -> pd.Series:
    """Return the label of each of `visits`, or its index if `selected_visits` are not labels."""
    indices = "index " + visits["visit_index"].astype("str")
    for visit in selected_visits:
        is_selected = get_visit_mask(visits, visit)
        label = visits.loc[is_selected, "visit"].iloc[0]
        if not is_selected.equals(visits["visit"] == label):
            return indices
    return visits["visit"].fillna(indices)


def _assign_groups(visits: pd.DataFrame, before: pd.DataFrame) -> pd.Series:
    """Return each speaker's group in the visit `before`, or else in the first visit with one."""
    groups = pd.concat([before["group"], visits["group"]], ignore_index=True)
    speaker_ids = pd.concat([before["speaker_id"], visits["speaker_id"]], ignore_index=True)
    speaker_groups = groups.groupby(speaker_ids).first()
    return speaker_groups if speaker_groups.notna().any() else speaker_groups.fillna(ALL_SPEAKERS)


def _compare_visits(
    measure: Measure,
    error: MeasurementError | None,
    before_visits: pd.DataFrame,
    after_visits: pd.DataFrame,
    take_counts: pd.DataFrame,
) -> pd.DataFrame:
    """Return a row per speaker for `measure`. Both tables of visits have the same speakers."""
    before = before_visits[measure.name].reset_index(drop=True)
    after = after_visits[measure.name].reset_index(drop=True)
    before_takes = take_counts.loc[before_visits.index, measure.name].reset_index(drop=True)
    after_takes = take_counts.loc[after_visits.index, measure.name].reset_index(drop=True)
    scaled_difference = apply_scale(after, measure.scale) - apply_scale(before, measure.scale)
    sem = pd.Series(np.nan, before.index)
    if error is not None:
        sem = error.compute_sem(before_takes, after_takes).where(scaled_difference.notna())
    rci = scaled_difference / (np.sqrt(2) * sem)
    is_reliable = rci.abs() > RELIABLE_CHANGE_THRESHOLD
    outcome_names = pd.array(["unchanged", *_OUTCOMES_BY_IMPROVEMENT[measure.improvement]], "str")
    outcome_codes = np.select([rci.isna(), ~is_reliable, rci < 0], [-1, 0, 1], 2)
    source = pd.array([error.source if error else None], "str")
    return pd.DataFrame(
        {
            "speaker_id": before_visits["speaker_id"].array,
            "measure": measure.name,
            "before": before,
            "after": after,
            "difference": after - before,
            "rci": rci,
            "reliable": is_reliable.astype("boolean").mask(rci.isna()),
            "outcome": outcome_names.take(outcome_codes, allow_fill=True),
            "scale": measure.scale,
            "sem": sem,
            "sem_source": source.repeat(len(before)),
            "takes_before": before_takes,
            "takes_after": after_takes,
        }
    )


def _describe_speakers(
    data: VisitData, before: pd.DataFrame, after: pd.DataFrame, speaker_groups: pd.Series
) -> list[str]:
    """Return sentences that count the compared speakers, and the omitted ones by reason."""
    from_visit = before["visit"].iloc[0]
    to_visit = after["visit"].iloc[0]
    has_before = speaker_groups.index.isin(before["speaker_id"])
    has_after = speaker_groups.index.isin(after["speaker_id"])
    paired_groups = speaker_groups[has_before & has_after]
    omitted_counts = {
        f"without the utterance {data.utterance}": data.omitted_speaker_count,
        f"without the visit '{from_visit}'": (has_after & ~has_before).sum(),
        f"without the visit '{to_visit}'": (has_before & ~has_after).sum(),
        "with neither visit": (~has_before & ~has_after).sum(),
    }
    speaker_count = pluralize(len(paired_groups), "speaker")
    notes = [
        f"Change from '{from_visit}' to '{to_visit}' in {speaker_count}.",
        format_omitted_speakers(omitted_counts),
    ]
    if ungrouped_count := paired_groups.isna().sum():
        notes.append(f"The groups omit {pluralize(ungrouped_count, 'speaker')} without a group.")
    return notes


def _describe_ambiguities(
    visits: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame
) -> list[str]:
    """Return sentences that name the speakers who repeat a visit's label or change groups."""
    from_visit = before["visit"].iloc[0]
    compared_visits = visits[visits["visit"].isin([from_visit, after["visit"].iloc[0]])]
    notes = []
    is_repeated = compared_visits.duplicated(["speaker_id", "visit"])
    if repeated_ids := list(compared_visits.loc[is_repeated, "speaker_id"].unique()):
        notes.append(
            f"Of several visits with one label, the first is used: {format_list(repeated_ids)}."
        )
    has_several_groups = compared_visits.groupby("speaker_id")["group"].nunique() > 1
    if changed_ids := list(has_several_groups.index[has_several_groups]):
        notes.append(
            f"These speakers change groups, and count in that of the visit '{from_visit}': "
            f"{format_list(changed_ids)}."
        )
    return notes


def _describe_mixed_labels(visits: pd.DataFrame, *selections: pd.DataFrame) -> list[str]:
    """Return a sentence for each of `selections` whose rows in `visits` have several labels."""
    notes = []
    for selection in selections:
        labels = visits.loc[selection.index, "visit"].dropna().unique()
        if len(labels) > 1:
            notes.append(
                f"The visit '{selection['visit'].iloc[0]}' combines {format_list(list(labels))}, "
                "because visit_index counts each speaker's own visits. Pass a label to select one."
            )
    return notes
