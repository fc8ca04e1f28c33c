"""Parsing and validating corrections.csv: the user's exclusions and corrections, with reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from svdcurate.corpora.base import FileSelections
from svdcurate.corpora.labels import HEALTHY, LabelSet, join_labels
from svdcurate.corpora.session_names import qualify_id, split_qualified_id
from svdcurate.corpora.speakers import SEX_BY_SPELLING
from svdcurate.corpora.table_rows import read_text_ids, select_columns
from svdcurate.corpora.task_names import parse_task_name
from svdcurate.curation.corrections.bindings import SESSION_ACTIONS, CorrectionTarget
from svdcurate.io.audio.decode import MIN_RECORDING_DURATION_S
from svdcurate.io.tables.export import unescape_formulas
from svdcurate.io.tables.reader import read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.utterances import UNCUT, UTTERANCES
from svdcurate.workspace.params import parse_pitch_range

COLUMN_ALIASES = {
    **select_columns("session_id", "utterance"),
    **dict.fromkeys(["action", "value", "reason", "audio_hash"], ()),
    **select_columns("speaker_id"),
}
# The valid values of the action `utterance`.
ASSIGNABLE_UTTERANCES = [name for name in UTTERANCES if name != UNCUT]
_RECORDING_ACTIONS = (
    "exclude", "withdraw", "keep", "swap", "noswap", "use", "utterance", "trim", "pitch_range",
    "fine",
)  # fmt: skip
_ACTIONS = _RECORDING_ACTIONS + SESSION_ACTIONS
_MAX_AGE = 120
_AUDIO_HASH_PATTERN = "[0-9a-f]{32}"
_BOUND_PATTERN = r"([0-9]*[.,]?[0-9]+)\s*(?:s|hz)?"
_INTERVAL_PATTERN = rf"(?i)^{_BOUND_PATTERN}\s*(?:to|:|–|-)\s*{_BOUND_PATTERN}$"


@dataclass(frozen=True)
class Corrections:
    """The validated rows of corrections.csv."""

    table: UserTable
    rows: pd.DataFrame  # indexed by row number in the file
    id_dtype: str
    # By row number, for the rows that are matched by their audio. The others are matched by name.
    targets: Mapping[int, CorrectionTarget] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, id_dtype: str) -> Self:
        """Read and validate the file `path`, whose session ids have the dtype `id_dtype`."""
        return cls.from_table(read_user_table(path, COLUMN_ALIASES, skip_comments=True), id_dtype)

    @classmethod
    def from_table(cls, table: UserTable, id_dtype: str) -> Self:
        """Parse `table`. Raise TableError if a row is invalid."""
        table.require_columns("session_id", "action", "reason")
        cells = table.cells.reindex(columns=list(COLUMN_ALIASES)).astype("str")
        table = replace(table, cells=cells.apply(unescape_formulas))
        with table.collect_errors():
            rows = table.cells.drop(columns="speaker_id").assign(
                session_id=_parse_session_names(table, id_dtype),
                utterance=_parse_utterances(table, "utterance", UTTERANCES),
                action=table.parse_choices("action", {name: name for name in _ACTIONS}),
            )
            _validate_required_cells(table, rows)
            _validate_recording_values(table, rows)
            _validate_audio_hashes(table, rows)
            _validate_uniqueness(table, rows.dropna(subset=["session_id", "action"]))
        return cls(table, rows, id_dtype)

    def resolve_sessions(self, session_ids_by_name: Mapping[Any, list[Any]]) -> Self:
        """Return the corrections with one row for each session that a row refers to.

        A row whose target is empty is dropped. Raise TableError if a row without a target names
        no session, or sessions of several speakers.
        """
        named_ids = self.rows["session_id"].astype(object).map(session_ids_by_name.get)
        target_ids = {number: list(target.session_ids) for number, target in self.targets.items()}
        session_ids = pd.Series(named_ids.to_dict() | target_ids, named_ids.index, object)
        session_ids = session_ids.drop([number for number, ids in target_ids.items() if not ids])
        rows = self.rows.loc[session_ids.index]

        is_unknown = session_ids.isna()
        with self.table.collect_errors():
            self.table.reject_rows(
                is_unknown & (rows["action"] == "withdraw"),
                "session_id",
                "No such session is in the source. Correct the id, or run `svdcurate resolve ID "
                "--deleted` if that speaker's recordings were deleted.",
            )
            self.table.reject_rows(
                is_unknown, "session_id", "No such session is in the source. Fix or remove the row."
            )
            self.table.reject_rows(
                session_ids.map(len, na_action="ignore") == 0,
                "session_id",
                "That name matches several speakers. Write SPEAKER|SESSION, or a file name.",
            )

        rows = rows.assign(session_id=session_ids).explode("session_id")
        cells = self.table.cells.copy()
        for number, target in self.targets.items():
            if target.value is not None:
                cells.loc[number, "value"] = target.value
        table = replace(self.table, cells=cells)
        return replace(self, table=table, rows=rows.astype({"session_id": self.id_dtype}))

    def get_selected_files(self) -> FileSelections:
        """Return the file or directory of each row with the action `use`.

        The keys are (session id, utterance). The utterance None selects for the complete session.
        """
        selections = {}
        for row in self.rows[self.rows["action"] == "use"].itertuples():
            utterance = row.utterance if pd.notna(row.utterance) else None
            selections[row.session_id, utterance] = row.value.replace("\\", "/").rstrip("/")
        return selections

    def join_recordings(self, recordings: pd.DataFrame) -> pd.DataFrame:
        """Return a row for each pair of a correction and a recording to which it applies.

        The index is that of `recordings`, and the column `row` is the correction's row number.
        Corrections of one recording are sorted after those of a complete session.
        """
        recording_keys = recordings[["session_id", "utterance", "file"]]
        recording_keys = recording_keys.rename(columns={"utterance": "listed_utterance"})
        rows = self.rows.astype({"utterance": "str"}).reset_index(names="row")
        pairs = recording_keys.reset_index(names="recording").merge(rows)

        target_pairs = {
            (number, file) for number, target in self.targets.items() for file in target.files
        }
        matches_target = pd.Series(
            [pair in target_pairs for pair in zip(pairs["row"], pairs["file"], strict=True)],
            dtype=bool,
        )
        matches_name = pairs["utterance"].isna() | (pairs["utterance"] == pairs["listed_utterance"])
        has_target = pairs["row"].isin(list(self.targets))
        pairs = pairs[(has_target & matches_target) | (~has_target & matches_name)]
        pairs = pairs.sort_values("utterance", key=pd.Series.notna, kind="stable")
        return pairs.drop(columns=["listed_utterance", "file"]).set_index("recording")

    def apply_to_sessions(self, sessions: pd.DataFrame, labels: LabelSet) -> pd.DataFrame:
        """Return `sessions` with the corrected values.

        The new column `corrected` lists each corrected column with the reason.
        """
        sessions = sessions.set_index("session_id").assign(corrected="")
        session_rows = self.rows[self.rows["action"].isin(SESSION_ACTIONS)]
        values_by_column = {}
        with self.table.collect_errors():
            self.table.reject_rows(
                (~session_rows["session_id"].isin(sessions.index)).groupby(level=0).any(),
                "session_id",
                "Add a row for that session to the metadata table.",
            )
            for column, rows in session_rows.groupby("action"):
                table = replace(self.table, cells=self.table.cells.loc[rows.index.unique()])
                values_by_column[column] = _parse_session_values(
                    table, column, labels, self.id_dtype
                )
        for column, rows in session_rows.groupby("action"):
            session_ids = rows["session_id"]
            values = values_by_column[column]
            descriptions = f"{column}: " + rows["reason"] + "; "
            sessions.loc[session_ids, column] = values[rows.index].to_numpy()
            sessions.loc[session_ids, "corrected"] += descriptions.to_numpy()
            if column == "pathologies":
                is_healthy = sessions.loc[session_ids, "pathologies"] == ""
                sessions.loc[session_ids, "healthy"] = is_healthy
        return sessions.assign(corrected=sessions["corrected"].str.removesuffix("; ")).reset_index()


def get_action_kind(action: str) -> str:
    """Return the kind of `action`. A recording can have only one correction of each kind."""
    return "swap" if action == "noswap" else action


def parse_intervals(values: pd.Series) -> pd.DataFrame:
    """Parse text such as "0.2 to 1.4" into the columns `start` and `end`, with NaN if invalid."""
    bounds = values.str.normalize("NFKC").str.extract(_INTERVAL_PATTERN)
    bounds = bounds.set_axis(["start", "end"], axis=1)
    return bounds.apply(lambda column: column.str.replace(",", ".")).astype("float64")


def normalize_pitch_ranges(values: pd.Series) -> pd.Series:
    """Convert intervals to the syntax of `measure.pitch_range`, and leave other text unchanged."""
    bounds = parse_intervals(values).astype("str")
    return (bounds["start"] + ":" + bounds["end"]).fillna(values)


def _validate_required_cells(table: UserTable, rows: pd.DataFrame) -> None:
    """Raise TableError if a cell is missing, or is not allowed with the row's action."""
    actions = rows["action"]
    lacks_value = rows["value"].isna()
    is_session_action = actions.isin(SESSION_ACTIONS)
    table.reject_rows(actions.isna(), "action", f"Valid: {', '.join(_ACTIONS)}.")
    table.reject_rows(rows["reason"].isna(), "reason", "Give a reason for the correction.")
    table.reject_rows(is_session_action & lacks_value, "value", "Give the corrected value.")
    table.reject_rows(
        (actions == "use") & lacks_value, "value", "Give the file to use, or its directory."
    )
    table.reject_rows(
        (is_session_action | (actions == "withdraw")) & rows["utterance"].notna(),
        "utterance",
        "Leave it empty: this action applies to all utterances.",
    )


def _validate_recording_values(table: UserTable, rows: pd.DataFrame) -> None:
    """Raise TableError if a row with the action trim, utterance or pitch_range is invalid."""
    actions = rows["action"]
    values = rows["value"]
    table.reject_rows(
        actions.isin(["trim", "utterance"]) & rows["utterance"].isna(),
        "utterance",
        "Give the utterance of the recording to correct.",
    )
    is_renaming = actions == "utterance"
    table.reject_rows(is_renaming & values.isna(), "value", "Give the correct utterance.")
    _parse_utterances(
        replace(table, cells=table.cells[is_renaming]), "value", ASSIGNABLE_UTTERANCES
    )

    intervals = parse_intervals(values)
    durations_s = (intervals["end"] - intervals["start"]).round(6)
    is_long_enough = durations_s >= MIN_RECORDING_DURATION_S
    table.reject_rows(
        (actions == "trim") & ~is_long_enough,
        "value",
        f"Give an interval of at least {MIN_RECORDING_DURATION_S} s to keep, in seconds from the "
        "start of the file, such as 0.25 to 1.4.",
    )

    pitch_ranges = normalize_pitch_ranges(values[actions == "pitch_range"]).fillna("")
    for number, text in pitch_ranges.items():
        try:
            parse_pitch_range(text)
        except ValueError as error:
            # The first sentence quotes the value, which `reject_rows` quotes too.
            hint = str(error).partition(". ")[2]
            table.reject_rows(pd.Series(True, [number]), "value", f"{hint}.")


def _validate_audio_hashes(table: UserTable, rows: pd.DataFrame) -> None:
    audio_hashes = rows["audio_hash"]
    is_valid = audio_hashes.isna() | audio_hashes.str.fullmatch(_AUDIO_HASH_PATTERN)
    table.reject_rows(
        ~is_valid, "audio_hash", "Leave it empty. Quote a reason that contains a comma."
    )


def _validate_uniqueness(table: UserTable, rows: pd.DataFrame) -> None:
    """Raise TableError if two rows have the same subject and the same kind of action."""
    # A name can be reassigned to other audio, so exclusions and withdrawals may differ by reason.
    is_removal = rows["action"].isin(["exclude", "withdraw"])
    keys = rows.assign(
        kind=rows["action"].map(get_action_kind), reason=rows["reason"].where(is_removal)
    )
    is_duplicate = keys.duplicated(["session_id", "utterance", "kind", "reason", "audio_hash"])
    table.reject_rows(
        is_duplicate & is_removal,
        "session_id",
        "This row duplicates a previous row. Remove one, or give this row a different reason if it "
        "refers to another speaker or recording.",
    )
    table.reject_rows(
        is_duplicate,
        "session_id",
        "A previous row has the same session, utterance and kind of action. Remove one.",
    )


def _parse_utterances(table: UserTable, column: str, valid_names: Sequence[str]) -> pd.Series:
    """Parse the task names in `column`, and reject those that give none of `valid_names`."""
    cells = table.cells[column]
    utterances = cells.map(parse_task_name, na_action="ignore").astype("str")
    is_valid = utterances.isin(valid_names)
    table.reject_rows(cells.notna() & ~is_valid, column, f"Valid: {', '.join(valid_names)}.")
    return utterances.where(is_valid)


def _parse_session_names(table: UserTable, id_dtype: str) -> pd.Series:
    """Return `session_id`, as SPEAKER|SESSION in a row that has a text `speaker_id`."""
    names = _parse_ids(table, "session_id", id_dtype)
    if id_dtype == "Int64":
        return names
    speaker_ids = read_text_ids(table, "speaker_id")
    for number in names.index[names.notna() & speaker_ids.notna()]:
        if split_qualified_id(names[number])[0] != speaker_ids[number]:
            names = names.mask(
                names.index == number, qualify_id(speaker_ids[number], names[number])
            )
    return names


def _parse_ids(table: UserTable, column: str, id_dtype: str) -> pd.Series:
    if id_dtype == "Int64":
        return table.parse_identifiers(column)
    table.reject_rows(table.cells[column].isna(), column, "Give an id.")
    return table.cells[column]


def _parse_session_values(
    table: UserTable, action: str, labels: LabelSet, id_dtype: str
) -> pd.Series:
    """Parse the column `value` of `table`, whose rows all have the session action `action`."""
    if action == "speaker_id":
        return _parse_ids(table, "value", id_dtype)
    if action == "sex":
        return table.parse_choices("value", SEX_BY_SPELLING)
    if action == "age":
        ages = table.parse_numbers("value")
        table.reject_rows(
            ~ages.between(0, _MAX_AGE), "value", f"Give an age in years, from 0 to {_MAX_AGE}."
        )
        return ages
    is_healthy = table.cells["value"].str.casefold() == HEALTHY
    label_names = table.cells["value"].mask(is_healthy, "").map(labels.parse_cell)
    has_unknown_label = label_names.map(lambda names: not names <= labels.by_name.keys())
    table.reject_rows(
        has_unknown_label, "value", "Give labels that the corpus defines, or 'healthy'."
    )
    return label_names.map(join_labels)
