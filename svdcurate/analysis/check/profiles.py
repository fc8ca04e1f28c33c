"""Grouping of checked rows into speakers' profiles, with the mean of each visit's takes."""

from dataclasses import dataclass

import pandas as pd

from svdcurate.analysis.check.comparability import LOW_SAMPLE_RATE_NOTE, NOT_COMPARABLE_PREFIX
from svdcurate.analysis.check.norms import NormGroup
from svdcurate.analysis.check.percentiles import NormedResult, make_norm_key
from svdcurate.analysis.check.profile_indices import score_takes
from svdcurate.analysis.indices.pairing import group_sessions_by_name
from svdcurate.analysis.visits.data import VisitData, select_main_utterance
from svdcurate.analysis.visits.measures import INDEX_MEASURES
from svdcurate.corpora.visits import rank_visits
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup
from svdcurate.errors import TableError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import pluralize
from svdcurate.utterances import PHRASE, PITCHES

MAX_PROFILES = 50
_PITCH_CODES = {pitch: code for code, pitch in PITCHES.items()}


@dataclass(frozen=True)
class Visit:
    """The usable takes of a profile's utterance in one visit."""

    label: str  # empty if the metadata has none
    take_count: int
    entry: FileEntry | None  # the measured interval of the first take; None for a table's row


@dataclass(frozen=True)
class Profile:
    """One speaker's measures of one utterance."""

    name: str
    description: str  # the sex, the age and the utterance
    utterance: str
    visits: list[Visit]  # in chronological order
    data: VisitData  # `data.visits` has a row per item of `visits`
    norm_group: NormGroup  # for the age at the last visit
    notes: list[str]


def build_profiles(result: NormedResult, *, jobs: int = 0) -> tuple[list[Profile], int]:
    """Return the profiles of the first MAX_PROFILES speakers, and the number of all speakers.

    A speaker without a usable recording has no profile.
    """
    table = result.check.table
    rows = result.attributes.assign(status=table["status"], name=_name_profiles(result))
    rows["utterance"] = _get_utterances(rows)
    names = rows.loc[rows["is_usable"], "name"].unique()
    rows = rows[rows["name"].isin(names[:MAX_PROFILES])]
    rows = rows.join(_order_visits(rows))
    scores = score_takes(rows, result.check.entries, jobs)
    values = result.values.loc[rows.index].join(scores[list(INDEX_MEASURES)])
    rows["index_note"] = scores["note"]
    profiles = [
        _build_profile(str(name), members, values, result)
        for name, members in rows.groupby("name", sort=False)
    ]
    return profiles, len(names)


def _get_utterances(rows: pd.DataFrame) -> pd.Series:
    """Return a code such as a_n for a sustained vowel, and else the value of `vowel`."""
    pitch_codes = rows["pitch"].map(_PITCH_CODES).astype("str")
    return (rows["vowel"] + "_" + pitch_codes).fillna(rows["vowel"])


def _name_profiles(result: NormedResult) -> pd.Series:
    """Return each row's `speaker_id`, or else its session, or else its file.

    A session without a speaker may combine several people, so it is used only if it has one sex
    and no repeated utterance.
    """
    table = result.check.table
    attributes = result.attributes
    entries = result.check.entries
    session_by_file = {
        entry.name: session.name
        for session in group_sessions_by_name(list(entries.values()))
        for _, entry in session.recordings
    }
    session_ids = table.reindex(columns=["session_id"])["session_id"].astype("str")
    file_sessions = table["file"].map(session_by_file).astype("str")
    sessions = "Session " + session_ids.fillna(file_sessions)
    keys = attributes[["vowel", "pitch", "is_usable"]].assign(session=sessions)
    is_repeated = keys.duplicated() & attributes["is_usable"]
    has_repeats = is_repeated.groupby(sessions).transform("any").eq(True)
    has_one_sex = table["sex"].groupby(sessions).transform("nunique") <= 1
    is_session = sessions.duplicated(keep=False) & has_one_sex & ~has_repeats
    files = table["file"]
    repeat_numbers = files.groupby(files).cumcount() + 1
    files = files.where(repeat_numbers == 1, files + " (" + repeat_numbers.astype("str") + ")")
    return ("Speaker " + attributes["speaker_id"]).fillna(sessions.where(is_session)).fillna(files)


def _order_visits(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `visit_index` for each of `rows`, and `is_ordered`.

    If the metadata does not order a speaker's visits, they are in the order of their first rows.
    """
    order = pd.DataFrame({"visit_index": 0, "is_ordered": True}, rows.index)
    for _, members in rows.groupby("speaker_id"):
        members = members.assign(
            session_id=members["session_key"], has_take_label=members["take"].notna().any()
        )
        sessions = members.groupby("session_id", sort=False, as_index=False).first()
        try:
            indices = rank_visits(sessions)
        except TableError:
            indices = sessions.index.to_series()
            order.loc[members.index, "is_ordered"] = False
        indices = indices.set_axis(sessions["session_id"])
        order.loc[members.index, "visit_index"] = members["session_id"].map(indices)
    return order


def _build_profile(
    name: str, rows: pd.DataFrame, values: pd.DataFrame, result: NormedResult
) -> Profile:
    """Return the profile of one speaker's `rows`. `values` has the measures of all rows."""
    usable_rows = rows[rows["is_usable"]]
    utterance = select_main_utterance(usable_rows["utterance"])
    takes = usable_rows[usable_rows["utterance"] == utterance].sort_values(
        "visit_index", kind="stable"
    )
    labels = takes["visit"].fillna("")
    keys = takes[["visit_index", "utterance"]].assign(speaker_id=name, visit=labels)
    data = VisitData.from_rows(keys.join(values), list(values), utterance)
    visits = [
        Visit(labels[members.index[0]], len(members), _get_measured_entry(result, members.index[0]))
        for _, members in takes.groupby("visit_index")
    ]
    last_take = takes.iloc[-1]
    sexes = takes.loc[takes["sex"] != ANY, "sex"].unique()
    sex = sexes[0] if len(sexes) == 1 else ANY
    key = make_norm_key(last_take["vowel"], last_take["pitch"], sex, takes["age"].ffill().iloc[-1])
    description = [
        "Sex unknown" if key.sex == ANY else key.sex.capitalize(),
        "age unknown" if key.age is None else f"aged {key.age}",
        "vowel unknown" if key.vowel == ANY else str(ScreeningGroup(key.vowel, key.pitch)),
    ]
    norm_group = result.norms.select_group(key)
    notes = _collect_notes(rows, takes, result.check.table)
    return Profile(name, ", ".join(description), utterance, visits, data, norm_group, notes)


def _get_measured_entry(result: NormedResult, row: int) -> FileEntry | None:
    return result.check.get_measured_entry(row) if row in result.check.entries else None


def _collect_notes(rows: pd.DataFrame, takes: pd.DataFrame, table: pd.DataFrame) -> list[str]:
    """Return sentences on a speaker's `rows` that are not among `takes`, and on doubtful takes."""
    notes = []
    unusable_count = int((~rows["is_usable"]).sum())
    if unusable_count:
        notes.append(f"Omitted: {pluralize(unusable_count, 'recording')} (unusable or EGG)")
    is_other = rows["is_usable"] & ~rows["utterance"].isin([*takes["utterance"], PHRASE])
    if other_count := int(is_other.sum()):
        notes.append(f"Not shown: {pluralize(other_count, 'recording')} of other utterances")
    if flagged_count := int((takes["status"] == "flagged").sum()):
        notes.append(
            f"Included: {pluralize(flagged_count, 'flagged take')} (see the list of recordings)"
        )
    row_notes = table.loc[takes.index, "notes"].str.split("; ").explode().unique()
    notes += [
        f"The percentiles are unreliable, since the values are {note}"
        for note in row_notes
        if note.startswith(NOT_COMPARABLE_PREFIX)
    ]
    if LOW_SAMPLE_RATE_NOTE in row_notes:
        notes.append("CPPS and the spectral measures omit the takes with a low sample rate")
    if not rows["is_ordered"].all():
        notes.append("The order of the visits is unknown: add a column date or visit_order")
    index_notes = takes["index_note"].dropna().unique()
    return notes + [f"AVQI and ABI: {note}" for note in index_notes if note]
