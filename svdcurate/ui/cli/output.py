"""Print the results of a command, or write them to its output file."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from typer import Exit
lazy import pandas as pd

from svdcurate.io.console import pluralize
lazy from svdcurate.io.audio.discovery import find_non_audio_files
lazy from svdcurate.io.files import write_json
lazy from svdcurate.io.tables.export import export_table, print_table
lazy from svdcurate.ui.cli.overwriting import record_output

logger = logging.getLogger(__name__)

VOICE_SUMMARY_COLUMNS = ("f0_median_hz", "jitter_local_pct", "shimmer_local_pct", "hnr_db")
_MAX_LOGGED_FAILURES = 10


def emit_table(table: pd.DataFrame, output: Path | None, summary_columns: Sequence[str]) -> None:
    """Write `table` to `output`, or print it if that is None.

    In a terminal, only `summary_columns` are printed.
    """
    if output is None:
        print_table(table, summary_columns)
    else:
        export_table(table, output)
        report_output(output, row_count=len(table))


def emit_findings(findings: Mapping[str, object], summary: str, output: Path | None) -> None:
    """Print `summary`, and write `findings` as JSON to `output` unless that is None."""
    print(summary)
    if output is not None:
        write_json(output, findings)
        report_output(output)


def emit_table_and_failures(
    table: pd.DataFrame,
    output: Path | None,
    summary_columns: Sequence[str],
    *,
    input_paths: list[Path],
    past_participle: str,
) -> None:
    """Emit `table`, log the rows that have a `reason`, and exit with status 1 if there are any.

    The first of `summary_columns` must identify a file or a session. `past_participle` completes
    the message "could not be ...", as in "measured".
    """
    id_column = summary_columns[0]
    has_failed = table["reason"].notna()
    failures = table.loc[has_failed, [id_column, "reason"]]
    for row_id, reason in failures.head(_MAX_LOGGED_FAILURES).to_numpy():
        logger.warning(f"{row_id}: {reason}.")
    emit_table(table, output, summary_columns)
    warn_about_non_audio_files(input_paths)
    if failures.empty:
        return
    total_count = len(failures) + table.loc[~has_failed, id_column].nunique()
    unit = "recording" if id_column == "file" else "session"
    logger.warning(
        f"{pluralize(len(failures), unit)} of {total_count:,} could not be {past_participle}."
    )
    raise Exit(1)


def report_output(path: Path, *, row_count: int | None = None) -> None:
    """Log that the output at `path` was written, and record it as replaceable."""
    record_output(path)
    if row_count is None:
        logger.info(f"Wrote {path}.")
    else:
        logger.info(f"Wrote {pluralize(row_count, 'row')} to {path}.")


def warn_about_non_audio_files(paths: list[Path]) -> None:
    """Log a warning if any file in `paths` was skipped because it is not audio."""
    if file_names := find_non_audio_files(paths):
        file_count = pluralize(len(file_names), "non-audio file")
        logger.warning(f"Skipped {file_count}, such as {file_names[0]}.")
