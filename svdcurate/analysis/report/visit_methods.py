"""The sentences of the methods section on reliability and change, at the commands' defaults."""

from collections.abc import Iterator

import pandas as pd

from svdcurate.analysis.describe.columns import DescribedColumns
from svdcurate.analysis.report import citations
from svdcurate.analysis.visits.data import VISIT_KEY
from svdcurate.analysis.visits.icc import MIN_ICC_SPEAKERS, RELIABLE_CHANGE_THRESHOLD
from svdcurate.analysis.visits.measures import get_measure
from svdcurate.analysis.visits.reliability import MIN_HEALTHY_SPEAKERS
from svdcurate.curation.annotations import get_normative_mask
from svdcurate.curation.visit_columns import add_visit_columns
from svdcurate.io.console import pluralize


def describe_visits(recordings: pd.DataFrame) -> Iterator[str]:
    """Yield sentences on the analyses that the visits and takes of `recordings` permit.

    `recordings` has one utterance, and no duplicates.
    """
    recordings = add_visit_columns(recordings)
    take_counts = recordings.groupby(VISIT_KEY).size()
    visit_counts = take_counts.groupby("speaker_id").size()
    repeated_ids = visit_counts.index[visit_counts > 1]
    averaged_counts = take_counts[take_counts > 1]
    if len(averaged_counts):
        yield (
            f"In {pluralize(len(averaged_counts), 'visit')}, the task was recorded up to "
            f"{averaged_counts.max()} times. The clinical tables use the mean of those takes."
        )
    if len(repeated_ids):
        yield (
            f"There were repeated visits of {pluralize(len(repeated_ids), 'speaker')}. Comparisons "
            "between groups and norms count each speaker once, at the first visit."
        )
    has_visits = len(repeated_ids) >= MIN_ICC_SPEAKERS
    has_takes = averaged_counts.index.get_level_values("speaker_id").nunique() >= MIN_ICC_SPEAKERS
    if has_visits or has_takes:
        yield from _describe_reliability(recordings, "visits" if has_visits else "takes")
    if has_visits:
        healthy_ids = recordings.loc[get_normative_mask(recordings), "speaker_id"]
        yield from _describe_change(repeated_ids.isin(healthy_ids).sum())
    if (visit_counts > 2).sum() >= MIN_ICC_SPEAKERS:
        yield (
            "Three or more visits were analysed with a linear mixed model, with a fixed effect of "
            "visit and a random intercept per speaker, fitted by restricted maximum likelihood."
        )
    if has_visits or has_takes:
        yield (
            "A speaker's percentiles are among healthy adults of the reference dataset with the "
            "same task and sex and, where there are enough, a similar age."
        )


def _describe_reliability(recordings: pd.DataFrame, between: str) -> Iterator[str]:
    yield (
        f"Reliability between {between} is the two-way, absolute-agreement, single-measure "
        f"intraclass correlation, ICC(A,1), with its 95% interval ({citations.ICC.key}). The "
        "standard error of measurement (SEM) is SD × √(1 − ICC), and the minimal detectable change "
        f"(MDC95) is {RELIABLE_CHANGE_THRESHOLD} × √2 × SEM."
    )
    columns = DescribedColumns.from_table(recordings)
    values = recordings[[*columns.measures, *columns.ratings]].dropna(axis=1, how="all")
    measures = [get_measure(name, values[name]) for name in values]
    if titles := [measure.title for measure in measures if measure.scale == "log"]:
        yield f"These skewed measures were analysed on the log scale: {'; '.join(titles)}."


def _describe_change(healthy_count: int) -> Iterator[str]:
    """Yield sentences on change, given the number of healthy speakers with repeated visits."""
    yield (
        "A speaker's reliable change index (RCI) is the difference between two visits divided by "
        f"√2 × SEM, and a change is reliable beyond ±{RELIABLE_CHANGE_THRESHOLD} "
        f"({citations.RCI.key})."
    )
    if healthy_count >= MIN_HEALTHY_SPEAKERS:
        yield "Its SEM comes from the healthy speakers who attended both visits."
    else:
        yield (
            f"Fewer than {MIN_HEALTHY_SPEAKERS} healthy speakers had repeated visits, so the RCI "
            "requires the SEM of a separate reliability study."
        )
    yield (
        "The change of a group was tested with paired t-tests and Holm's correction "
        f"({citations.HOLM.key}), and is given with its 95% interval and Hedges' g."
    )
