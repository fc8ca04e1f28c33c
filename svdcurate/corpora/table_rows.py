"""The columns of a user's metadata table, which mean the same in every command."""

from dataclasses import replace

import pandas as pd

from svdcurate.corpora.columns import DATE_PATTERN, NUMBER_PATTERN
from svdcurate.corpora.labels import mask_missing_labels
from svdcurate.corpora.speaker_columns import (
    parse_cells_as_numbers,
    read_ages,
    read_full_dates,
    read_sexes,
)
from svdcurate.corpora.speakers import LAST_TWO_DIGIT_YEAR
from svdcurate.corpora.takes import TAKE_COLUMN
from svdcurate.io.tables.column_names import find_column_indices
from svdcurate.io.tables.user_table import UserTable

# Aliases of `file` that also head columns of other meanings, such as a person's name.
AMBIGUOUS_FILE_ALIASES = ("wav", "audio", "recording", "recording_id", "name")
REQUIRED_COLUMNS = {
    "file": ("filename", "path", "filepath", "Datei", "Dateiname", *AMBIGUOUS_FILE_ALIASES),
    "speaker_id": (
        "speaker", "patient_id", "subject_id", "participant_id", "patient", "subject",
        "participant", "Sprecher", "record_id",
    ),
}  # fmt: skip
COLUMNS = REQUIRED_COLUMNS | {
    "session_id": ("session", "visit", "visit_id", "AufnahmeID", "redcap_event_name", "event_name"),
    "visit_order": (),
    "sex": (
        "gender", "Geschlecht", "sex_at_birth", "Sex (M/F)", "Sex (F/M)", "Gender (M/F)",
        "Gender (F/M)",
    ),
    "age": ("Alter", "age_years", "age_yrs", "age_in_years", "age_at_recording", "Alter (Jahre)"),
    "birth_date": ("date_of_birth", "dob", "Geburtsdatum"),
    "date": (
        "recording_date", "Datum", "Aufnahmedatum", "date_of_recording", "visit_date",
        "session_date",
    ),
    "site": (),
    "utterance": ("task",),
    "diagnosis": ("Diagnose", "pathology", "pathologies"),
    "start_s": ("start",),
    "end_s": ("end",),
}  # fmt: skip
# Extra columns that are interpreted, and that `source.columns` may still name.
VISIT_LABEL_COLUMN = {"visit": ("timepoint", "visit_name", "visit_label")}
_DURATION_COLUMN = {"duration": ()}
# A timedelta as pandas and audformat write it, or H:MM:SS.
_TIMEDELTA_PATTERN = r"\d+ days?|(?:\d+ days?,? )?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
_MAX_SITE_LENGTH = 60
_SECONDS_DECIMALS = 9  # removes the floating-point error of start + duration


def select_columns(*names: str) -> dict[str, tuple[str, ...]]:
    """Return the entries `names` of COLUMNS, for a command that reads only those columns."""
    return {name: COLUMNS[name] for name in names}


def add_missing_columns(table: UserTable) -> UserTable:
    """Return `table` with a null column for each of COLUMNS that it lacks."""
    null_cells = pd.Series(None, table.cells.index, "str")
    missing_columns = {name: null_cells for name in COLUMNS if name not in table.cells}
    missing_cells = pd.DataFrame(missing_columns, table.cells.index)
    return replace(table, cells=pd.concat([table.cells, missing_cells], axis=1))


def read_row_metadata(table: UserTable) -> pd.DataFrame:
    """Return the speaker's and the visit's attributes in each row of `table`.

    `table` may lack any of COLUMNS. The result has the columns of `read_session_keys`, and
    `visit_order`, `sex`, `age` and `site`. A sex or a birth date holds for all rows of its speaker.
    Raise one TableError for all invalid cells.
    """
    table = add_missing_columns(table)
    with table.collect_errors():
        keys = read_session_keys(table)
        return keys.assign(
            visit_order=table.parse_numbers("visit_order"),
            sex=read_sexes(table, keys["speaker_id"]),
            age=read_ages(table, keys),
            site=_read_sites(table),
        )


def read_session_keys(table: UserTable) -> pd.DataFrame:
    """Return `speaker_id`, `given_id`, `visit_label`, `recording_date` and `session_key` by row.

    `given_id` is the table's `session_id`. `session_key` is SPEAKER|VISIT, where VISIT is
    `given_id` or else the date, with |LABEL appended if its rows have several visit labels. A null
    component is omitted. The key is null without a speaker and a `given_id`.
    """
    table = add_missing_columns(table)
    with table.collect_errors():
        speaker_ids = read_speaker_ids(table)
        given_ids = read_text_ids(table, "session_id")
        dates = read_full_dates(table, "date", max_date=LAST_TWO_DIGIT_YEAR)
    # A speaker's ids that differ only in case, character width or a final period are one visit.
    id_keys = given_ids.str.normalize("NFKC").str.casefold().str.removesuffix(".")
    given_ids = given_ids.groupby([speaker_ids.fillna(""), id_keys]).transform("first")
    visit_labels = table.find_extra_column(VISIT_LABEL_COLUMN)
    if visit_labels is None:
        visit_labels = given_ids
    # NumPy formats dates without a Python call per value.
    date_texts = pd.Series(dates.to_numpy("datetime64[D]").astype(str), dates.index, "str")
    recording_dates = date_texts.where(dates.notna())

    keys = _append_key_component(_escape_separator(speaker_ids), given_ids.fillna(recording_dates))
    keys = keys.fillna(_escape_separator(given_ids))
    label_keys = visit_labels.str.casefold()
    has_several_labels = label_keys.groupby(keys.fillna("")).transform("nunique") > 1
    return pd.DataFrame(
        {
            "speaker_id": speaker_ids,
            "given_id": given_ids,
            "visit_label": visit_labels,
            "recording_date": recording_dates,
            "session_key": _append_key_component(keys, label_keys.where(has_several_labels)),
        }
    )


def read_take_labels(table: UserTable) -> pd.Series:
    """Return the cells of the extra column `take`, or nulls if `table` has none."""
    labels = table.find_extra_column(TAKE_COLUMN)
    return pd.Series(None, table.cells.index, "str") if labels is None else labels


def find_visit_headers(table: UserTable) -> list[str]:
    """Return the headers of the extra columns that are read as the visit's and the take's label."""
    headers = list(table.extra_columns)
    indices = find_column_indices(headers, VISIT_LABEL_COLUMN | TAKE_COLUMN, table.name)
    return [headers[index] for index in indices.values()]


def read_speaker_ids(table: UserTable) -> pd.Series:
    """Return each row's `speaker_id`, or null. Reject ids that differ only in letter case."""
    table = add_missing_columns(table)
    speaker_ids = read_text_ids(table, "speaker_id")
    first_spellings = speaker_ids.groupby(speaker_ids.str.casefold()).transform("first")
    table.reject_rows(
        speaker_ids.notna() & (speaker_ids != first_spellings),
        "speaker_id",
        "An earlier row has it in another letter case. Use one spelling for each speaker.",
    )
    return speaker_ids


def read_text_ids(table: UserTable, column: str) -> pd.Series:
    """Return the ids in `column` as text. 007 stays distinct from 7, but 7.0 becomes 7."""
    ids = table.cells[column].str.lstrip("'").str.replace(r"^(\d+)[.,]0{1,2}$", r"\1", regex=True)
    ids = ids.str.replace("\N{NO-BREAK SPACE}", " ")
    is_rounded = ids.str.fullmatch(r"\d[.,]\d+[eE]\+\d+")
    table.reject_rows(is_rounded, column, "A spreadsheet has rounded it. Store the column as text.")
    return ids.mask(is_rounded)


def read_spans(table: UserTable) -> pd.DataFrame:
    """Return the validated columns `start_s` and `end_s`, which `table` may lack.

    `start_s` is null for an entire file, and `end_s` is null for a segment that ends with its file.
    A column `duration` gives the end of a segment that has only a start, as in Lhotse's manifests.
    """
    table = add_missing_columns(table)
    with table.collect_errors():
        start_s = _parse_seconds(table, "start_s")
        end_s = _parse_seconds(table, "end_s")
        durations = table.find_extra_column(_DURATION_COLUMN)
        if durations is not None and table.cells["end_s"].isna().all():
            duration_cells = durations.where(start_s.notna()).to_frame("duration")
            duration_table = replace(table, cells=duration_cells)
            duration_s = _parse_seconds(duration_table, "duration")
            duration_table.reject_rows(duration_s <= 0, "duration", "It must be positive.")
            end_s = (start_s + duration_s.where(duration_s > 0)).round(_SECONDS_DECIMALS)
        start_s = start_s.mask(start_s.isna() & end_s.notna(), 0)
        table.reject_rows(end_s <= start_s, "end_s", "It must be greater than start_s.")
    return pd.DataFrame({"start_s": start_s, "end_s": end_s})


def _parse_seconds(table: UserTable, column: str) -> pd.Series:
    """Return the numbers or timedeltas in `column` as seconds."""
    cells = table.cells[column]
    is_timedelta = cells.str.fullmatch(_TIMEDELTA_PATTERN)
    is_malformed = cells.notna() & ~is_timedelta & ~cells.str.fullmatch(NUMBER_PATTERN)
    cause = (
        "Write a non-negative number of seconds, or H:MM:SS.fff. If the column does not locate a "
        "segment in the file, rename it."
    )
    table.reject_rows(is_malformed, column, cause)
    seconds = parse_cells_as_numbers(table, column, cells.mask(is_timedelta | is_malformed))
    if is_timedelta.any():
        timedeltas = pd.to_timedelta(cells.where(is_timedelta), errors="coerce")
        seconds = seconds.fillna(timedeltas.dt.total_seconds())
    is_invalid = (seconds < 0) | (seconds == float("inf")) | (is_timedelta & seconds.isna())
    table.reject_rows(is_invalid, column, cause)
    return seconds.mask(is_invalid)


def _read_sites(table: UserTable) -> pd.Series:
    """Return each row's site, in one letter case."""
    sites = mask_missing_labels(table.cells["site"])
    is_free_text = (sites.str.len() > _MAX_SITE_LENGTH) | sites.str.contains(DATE_PATTERN)
    table.reject_rows(is_free_text, "site", "Specify the site's short name, without a date.")
    names = sorted(sites.dropna().unique(), reverse=True)
    name_by_key = {name.casefold(): name for name in names}
    return sites.map({name: name_by_key[name.casefold()] for name in names}).astype("str")


def _append_key_component(keys: pd.Series, components: pd.Series) -> pd.Series:
    """Append |COMPONENT to each of `keys` whose component is not null."""
    return keys + ("|" + _escape_separator(components)).fillna("")


def _escape_separator(components: pd.Series) -> pd.Series:
    return components.str.replace("|", "%7C")
