"""The `query` command."""

import logging
from typing import Annotated

from typer import Option, Typer
lazy import pandas as pd

import svdcurate
from svdcurate.errors import UsageError
from svdcurate.ui.cli.options import ReleaseOrWorkspaceOption, TableOutputOption
from svdcurate.ui.cli.output import VOICE_SUMMARY_COLUMNS, emit_table
lazy from svdcurate.ui.cli.overwriting import validate_output_path

logger = logging.getLogger(__name__)

app = Typer()

_METADATA_COLUMNS = ["sex", "age", "pathologies_en"]
_COUNT_COLUMNS = ["english", "group", "speakers", "sessions", "recordings"]


@app.command("query")
def query_table(
    pathology: Annotated[
        list[str] | None,
        Option(metavar="P", help="A German or English label, a pathology group, or healthy."),
    ] = None,
    sole: Annotated[
        bool, Option("--sole", help="Select only sessions with a single label.")
    ] = False,
    corpus: Annotated[
        list[str] | None, Option(metavar="NAME", help="One of the pooled corpora.")
    ] = None,
    sex: Annotated[list[str] | None, Option(metavar="S", help="female or male.")] = None,
    vowel: Annotated[list[str] | None, Option(metavar="V", help="a, i, u or phrase.")] = None,
    pitch: Annotated[
        list[str] | None, Option(metavar="P", help="low, normal, high or low-high-low.")
    ] = None,
    visit: Annotated[
        list[str] | None, Option(metavar="V", help="A visit's label, or else its index from 0.")
    ] = None,
    age: Annotated[
        str | None, Option(metavar="40:70", help="An inclusive range in completed years.")
    ] = None,
    wide: Annotated[
        bool, Option("--wide", help="Output one row per session, as in Silva et al.")
    ] = False,
    measures: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="The measures for --wide. Default: jitter, shimmer and HNR."),
    ] = None,
    counts: Annotated[bool, Option("--counts", help="Output counts per pathology.")] = False,
    release: ReleaseOrWorkspaceOption = None,
    output: TableOutputOption = None,
) -> None:
    """Select rows of the curated table. A filter accepts several comma-separated values.

    \b
    Example:
      svdcurate query --pathology laryngitis --sole --vowel a --age 40:70 -o laryngitis.csv
    """
    validate_output_path(output)
    if measures and not wide:
        raise UsageError("--measures requires --wide.")
    if wide and counts:
        raise UsageError("--wide and --counts are mutually exclusive.")
    if wide:
        shape = "wide"
    elif counts:
        shape = "counts"
    else:
        shape = "recordings"
    table = svdcurate.query(
        release=release,
        pathology=pathology,
        sole=sole,
        corpus=corpus,
        sex=sex,
        vowel=vowel,
        pitch=pitch,
        visit=visit,
        age=age,
        shape=shape,
        measures=measures,
    )
    emit_table(table, output, _get_summary_columns(table, shape))
    if table.empty:
        logger.warning("No recording matches all of these filters.")
    elif table["synthetic"].any():
        logger.warning("This data is SYNTHETIC.")


def _get_summary_columns(table: pd.DataFrame, shape: str) -> list[str]:
    """Return the columns of `table` to print in a terminal."""
    if shape == "wide":
        return ["session_id", *_METADATA_COLUMNS, *table.filter(regex="_a_n$").columns]
    if shape == "counts":
        return _COUNT_COLUMNS
    return ["recording_id", *_METADATA_COLUMNS, *VOICE_SUMMARY_COLUMNS]
