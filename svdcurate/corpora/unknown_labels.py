"""The error message for diagnosis labels that are neither built in nor declared."""

import json
from collections.abc import Iterable

import pandas as pd

from svdcurate.io.console import pluralize
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params import SourceParams

_MAX_DECLARABLE_LABELS = 100  # a column with more unknown labels is free text
_MAX_FREE_TEXT_EXAMPLES = 20
_OTHER_LABELS_HINT = """\
To keep the text out of git and releases, list only the terms for healthy speakers in \
source.healthy, and replace the line other_labels under `source` in params.yaml.
To count all other text as a voice disorder named 'unknown label':
  other_labels: disorder
To count it as no diagnosis, so that the session is neither a case nor a control:
  other_labels: missing"""


def format_unknown_labels(table: UserTable, labels: pd.Series, source: SourceParams) -> str:
    """Return the message that lists `labels`, and the lines of params.yaml that declare them.

    `labels` has an entry for each occurrence of an unknown label, indexed by its row in `table`.
    """
    counts = labels.value_counts()
    first_rows = {label: row for row, label in labels.drop_duplicates().items()}
    is_free_text = len(counts) > _MAX_DECLARABLE_LABELS
    listed_counts = counts.head(_MAX_FREE_TEXT_EXAMPLES) if is_free_text else counts

    lines = [f"{table.name}: diagnosis has {pluralize(len(counts), 'unknown label')}."]
    for label, count in listed_counts.items():
        lines.append(
            f"  {_quote_label(str(label))}: {pluralize(count, 'row')}, "
            f"first in row {first_rows[label]}"
        )
    if is_free_text:
        lines.append(f"  and {len(counts) - len(listed_counts):,} less frequent ones")
    if table.encoding not in (None, "UTF-8", "UTF-16") and not labels.str.isascii().all():
        lines.append(
            f"The table is not in UTF-8, and was read in the encoding {table.encoding}. If a label "
            "has wrong characters, save the table as UTF-8."
        )
    if is_free_text:
        lines.append(
            "The column is free text. Rename it and add a column diagnosis with short labels, or "
            "set source.other_labels."
        )
    else:
        lines += _format_declarations(list(counts.index), source)
    return "\n".join([*lines, _OTHER_LABELS_HINT])


def _format_declarations(labels: list[str], source: SourceParams) -> list[str]:
    """Return the instructions and the lines of params.yaml that add `labels` to each list."""
    return [
        "Fix the table, or replace these lines under `source` in params.yaml, and keep each label "
        "in only one of them. params.yaml is committed to git, and source.labels is released, so "
        "do not paste text that may identify a person.",
        "For a voice disorder:",
        f"  labels: {_format_flow_sequence([*source.labels, *labels])}",
        "For a healthy speaker:",
        f"  healthy: {_format_flow_sequence([*source.healthy, *labels])}",
        "For a missing diagnosis:",
        f"  missing: {_format_flow_sequence([*source.missing, *labels])}",
    ]


def _format_flow_sequence(labels: Iterable[str]) -> str:
    return f"[{', '.join(map(_quote_label, labels))}]"


def _quote_label(label: str) -> str:
    """Return `label` as a double-quoted YAML scalar of printable characters on one line."""
    quoted_label = json.dumps(label, ensure_ascii=False)
    return "".join(
        character if character.isprintable() else f"\\U{ord(character):08x}"
        for character in quoted_label
    )
