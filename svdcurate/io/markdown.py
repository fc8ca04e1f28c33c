"""Markdown tables, and the escaping of user-supplied text."""

import re

lazy import pandas as pd

# The last two alternatives prevent autolinks and emoji codes.
_SPECIAL_CHARACTER_PATTERN = re.compile(r"[\\`*_\[\]!#<>&|~$@]|:(?=\S)|(?<=www)\.")


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown and HTML syntax as numeric character references."""
    line = " ".join(text.split())
    return _SPECIAL_CHARACTER_PATTERN.sub(lambda match: f"&#{ord(match[0])};", line)


def format_markdown_table(table: pd.DataFrame) -> str:
    """Return `table` as a Markdown table, with its cells escaped."""
    rows = (table.columns, ["---"] * len(table.columns), *table.to_numpy())
    return "\n".join(f"| {' | '.join(map(_format_cell, row))} |" for row in rows)


def _format_cell(cell: object) -> str:
    # "<0" and "_" are common in these tables and need no character entity, which is hard to read.
    return escape_markdown(str(cell)).replace("&#60;0", "<0").replace("&#95;", "\\_")
