"""Extraction of entries from text files without a header, such as Kaldi's wav.scp."""

import logging
import re
from pathlib import Path

from svdcurate.analysis.audit.identifiers import (
    Entry,
    is_number,
    is_recording_name,
    make_entry,
    parse_session_id,
)
from svdcurate.analysis.audit.subset_names import parse_subset
from svdcurate.errors import TableError
from svdcurate.io.console import format_list
from svdcurate.io.tables.sheets import SheetRow, parse_text_sheet

logger = logging.getLogger(__name__)

_COMMENT_PATTERN = re.compile(r"#(\s|#|$|[A-Z]?[a-z])|sep=")  # matches neither #N/A nor #REF!


def read_text_entries(path: Path, *, has_text_ids: bool) -> dict[int, Entry]:
    """Return the entry of each line of `path`, by line number."""
    lines = _tokenize_lines(path)
    has_subset_column = all(parse_subset(tokens[-1]) for tokens in lines.values())
    entries = {}
    for line_number, tokens in lines.items():
        location = f"{path}, row {line_number}"
        entry = make_entry(_select_identifier(tokens, location, has_text_ids=has_text_ids))
        if has_subset_column:
            entry["split"] = tokens[-1]
        entries[line_number] = entry

    session_ids = [entry.get("session_id") for entry in entries.values()]
    row_numbers = [str(number) for number in range(1, len(entries) + 1)]
    has_second_number = all(any(map(is_number, tokens[1:])) for tokens in lines.values())
    if len(entries) > 1 and session_ids == row_numbers and has_second_number:
        raise TableError(
            f"{path}: the first column may contain row numbers. Add a header row with session_id."
        )
    return entries


def _select_identifier(tokens: list[str], location: str, *, has_text_ids: bool) -> str:
    """Return the token that is a recording name, or else the first token."""
    recording_names = list(filter(is_recording_name, tokens))
    name_by_session = {
        session_id: name
        for name in recording_names
        if (session_id := parse_session_id(name)) is not None
    }
    if len(name_by_session) > 1:
        raise TableError(f"{location} refers to multiple sessions. List one session per row.")
    if name_by_session:
        return next(iter(name_by_session.values()))
    if recording_names:
        return recording_names[0]
    if not has_text_ids and not is_number(tokens[0]):
        raise TableError(
            f"{location} starts with '{tokens[0]:.60}' and has no session id, as in 107 or "
            "107-a_n.wav. Fix the row, or add a header row with session_id."
        )
    return tokens[0]


def _count_leading_blanks(row: SheetRow) -> int:
    return next(index for index, cell in enumerate(row) if str(cell).strip())


def _tokenize_lines(path: Path) -> dict[int, list[str]]:
    """Return the tokens of each line by line number, without comments and leading title lines."""
    sheet = parse_text_sheet(path.read_bytes(), lambda rows: sum(len(row) > 1 for row in rows))
    rows = {
        line_number: row
        for line_number, row in sheet.rows.items()
        if not _COMMENT_PATTERN.match(str(row[0]))
    }
    indentation = min(map(_count_leading_blanks, rows.values()), default=0)
    lines = {}
    for line_number, row in rows.items():
        tokens = " ".join(map(str, row)).split()
        # Keep an empty first cell, so that the next column is not read as the session id.
        if _count_leading_blanks(row) > indentation:
            tokens.insert(0, "")
        lines[line_number] = tokens

    data_line_numbers = (
        line_number
        for line_number, tokens in lines.items()
        if is_number(tokens[0]) or any(map(is_recording_name, tokens))
    )
    first_data_line = next(data_line_numbers, 0)
    title_lines = [line_number for line_number in lines if line_number < first_data_line]
    # Only a blank line before the data distinguishes a title from a malformed row.
    if title_lines and first_data_line - 1 not in sheet.rows:
        logger.warning(f"{path}: skipped the rows above the list: {format_list(title_lines)}.")
        for line_number in title_lines:
            del lines[line_number]
    return lines
