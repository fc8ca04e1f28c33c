"""The chronological order of each speaker's visits."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import pandas as pd

from svdcurate.corpora.visit_labels import is_earlier_label, unify_visit_labels
from svdcurate.errors import TableError
from svdcurate.io.console import format_list

# Optional columns of `CorpusContents.sessions`. They are used for ordering, and not stored.
ORDERING_COLUMNS = ["visit_order", "visit_label", "has_take_label"]
_NUMBERED_FIELDS = ["recording_date", "visit_order", "age"]


class _Visit(NamedTuple):
    """The values that order a visit. The numbers are ranks among the speaker's visits."""

    recording_date: float | None
    visit_order: float | None
    age: float | None
    visit_label: str | None


class _UnknownOrderError(Exception):
    """Some visits of a speaker have no unique order."""

    def __init__(self, indices: Collection[int]) -> None:
        super().__init__(f"The visits at the indices {indices} have no unique order.")
        self.indices = indices


def rank_visits(sessions: pd.DataFrame) -> pd.Series:
    """Return the index of each session's visit among the visits of its speaker, from 0.

    Two visits are compared by the first of `recording_date`, `visit_order`, `age` and
    `visit_label` in which both have a value and differ. Visits of one day that nothing else orders
    follow their `session_id`, as do those of a corpus without the column `visit_label`.
    `sessions` must have the source's ids, not pseudonyms.

    Raise TableError if a speaker's visits have no unique order.
    """
    visit_indices = pd.Series(0, sessions.index)
    repeated_sessions = sessions[sessions["speaker_id"].duplicated(keep=False)]
    if repeated_sessions.empty:
        return visit_indices
    fields = _identify_visits(repeated_sessions.sort_values("session_id"))
    visits = fields.drop_duplicates("visit_id").set_index("visit_id")
    index_by_visit_id = {}
    ambiguities = []
    sort_visits = cache(_sort_visits)  # most speakers have the same ranks and labels
    for speaker_id, visit_by_id in _group_visits_by_speaker(visits).items():
        visit_ids = list(visit_by_id)
        try:
            order = sort_visits(tuple(visit_by_id.values()))
        except _UnknownOrderError as error:
            names = [repr(visits.at[visit_ids[index], "name"]) for index in error.indices]
            ambiguities.append(f"{' and '.join(names)} of speaker {speaker_id}")
            continue
        for visit_index, index in enumerate(order):
            index_by_visit_id[visit_ids[index]] = visit_index
    if ambiguities:
        raise TableError(
            f"Cannot order the visits {format_list(ambiguities)}: their dates, ages and labels do "
            "not determine which came first. In the metadata table (source.metadata), add a column "
            "visit_order with 1 for each speaker's first visit, 2 for the second and so on, or "
            "add a column date with the date of each visit."
        )
    visit_indices.loc[fields.index] = fields["visit_id"].map(index_by_visit_id)
    return visit_indices


def add_session_index(sessions: pd.DataFrame) -> pd.DataFrame:
    """Return `sessions` with `visit_index` and `session_index` in place of ORDERING_COLUMNS.

    `session_index` counts each speaker's sessions from 0, by visit. Within a visit, the main
    session precedes those of repeated recordings, since its id is a prefix of their ids.
    """
    sessions = sessions.assign(visit_index=rank_visits(sessions))
    ranked_sessions = sessions.sort_values(["visit_index", "session_id"])
    session_indices = ranked_sessions.groupby("speaker_id").cumcount()
    stored_sessions = sessions.drop(columns=ORDERING_COLUMNS, errors="ignore")
    return stored_sessions.assign(session_index=session_indices)


def sort_sessions(sessions: pd.DataFrame) -> pd.DataFrame:
    """Sort `sessions` by speaker, and chronologically within each speaker."""
    return sessions.sort_values(["speaker_id", "session_index"])


def _identify_visits(sessions: pd.DataFrame) -> pd.DataFrame:
    """Return each session's `speaker_id`, the fields of _Visit, `name` and an integer `visit_id`.

    Sessions with different ids are takes of one visit if they have the same label, and either the
    same date or a take label.
    """
    fields = sessions.reindex(columns=["speaker_id", "given_id", "has_take_label", *_Visit._fields])
    if "visit_label" not in sessions:
        fields["visit_label"] = sessions.groupby("speaker_id").cumcount() + 1
    labels = fields["visit_label"].astype("str")
    fields = fields.assign(
        name=labels.fillna(fields["given_id"].astype("str")),
        visit_label=labels,
        label_key=unify_visit_labels(labels),
    )
    columns = ["speaker_id", "given_id", "label_key", "recording_date", "visit_order"]
    # A correction may change the age in only one take's session.
    fields["age"] = fields.groupby(columns, dropna=False)["age"].transform("first")
    has_takes = fields["recording_date"].notna() | fields["has_take_label"].eq(True)
    keys = fields.assign(given_id=fields["given_id"].mask(has_takes & labels.notna()))
    return fields.assign(visit_id=keys.groupby([*columns, "age"], dropna=False).ngroup())


def _group_visits_by_speaker(visits: pd.DataFrame) -> dict[object, dict[int, _Visit]]:
    """Return the visits of each speaker, by visit id."""
    speaker_ids = visits["speaker_id"]
    values = visits[["visit_label"]].copy()
    for field in _NUMBERED_FIELDS:
        codes = pd.Series(pd.factorize(visits[field], sort=True)[0], visits.index)
        values[field] = codes.where(codes >= 0).groupby(speaker_ids).rank(method="dense")
    # Distinct dates decide alone, so the labels, which may all differ, need not be parsed.
    dates = values["recording_date"].groupby(speaker_ids)
    values.loc[dates.transform("nunique") == dates.transform("size"), "visit_label"] = None
    values = values[list(_Visit._fields)].astype(object)
    rows = values.where(values.notna(), None).to_numpy().tolist()
    visits_by_speaker: dict[object, dict[int, _Visit]] = defaultdict(dict)
    for visit_id, speaker_id, row in zip(visits.index, speaker_ids.tolist(), rows, strict=True):
        visits_by_speaker[speaker_id][visit_id] = _Visit(*row)
    return visits_by_speaker


def _sort_visits(visits: tuple[_Visit, ...]) -> list[int]:
    """Return the indices of `visits` in chronological order.

    Raise _UnknownOrderError if that order is not unique.
    """
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for index, visit in enumerate(visits):
        earlier_indices = [
            other_index for other_index, other in enumerate(visits) if _is_earlier(other, visit)
        ]
        sorter.add(index, *earlier_indices)
    try:
        sorter.prepare()
    except CycleError as error:
        raise _UnknownOrderError(error.args[1][1:]) from error
    order: list[int] = []
    candidates: list[int] = []
    while sorter.is_active():
        candidates = sorted([*candidates, *sorter.get_ready()])
        dates = {visits[index].recording_date for index in candidates}
        if len(candidates) > 1 and (len(dates) > 1 or None in dates):
            raise _UnknownOrderError(candidates)
        order.append(candidates.pop(0))
        sorter.done(order[-1])
    return order


def _is_earlier(visit: _Visit, other: _Visit) -> bool:
    """Return whether `visit` precedes `other`, by the first field that distinguishes them."""
    for field in _NUMBERED_FIELDS:
        value = getattr(visit, field)
        other_value = getattr(other, field)
        if value is not None and other_value is not None and value != other_value:
            return bool(value < other_value)
    if visit.visit_label is None or other.visit_label is None:
        return False
    return is_earlier_label(visit.visit_label, other.visit_label)
