"""The `reliability` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from svdcurate.ui.cli.options import (
    ReleaseOrWorkspaceOption,
    UtteranceOption,
    VisitTableArgument,
)
from svdcurate.ui.cli.output import emit_table, report_output
lazy from svdcurate.analysis.report.reliability_page import write_reliability_page
lazy from svdcurate.analysis.visits.api import analyze_reliability
lazy from svdcurate.io.tables.export import EXPORT_SUFFIXES
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()

_SUMMARY_COLUMNS = ["measure", "scale", "n_speakers", "icc", "icc_low", "icc_high", "sem", "mdc95"]


@app.command("reliability")
def compute_reliability(
    table: VisitTableArgument = None,
    release: ReleaseOrWorkspaceOption = None,
    between: Annotated[
        Literal["visits", "takes"], Option(help="Compare visits, or the takes of one visit.")
    ] = "visits",
    speakers: Annotated[
        Literal["auto", "healthy", "all"],
        Option(help="Whose values to use. auto: healthy speakers' visits if there are 20."),
    ] = "auto",
    utterance: UtteranceOption = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a .parquet, .csv, .xlsx or .json table, or an .html page with plots.",
        ),
    ] = None,
) -> None:
    """Compute each measure's ICC, measurement error and minimal detectable change.

    \b
    Example:
      svdcurate reliability retest.xlsx -o reliability.csv
    """
    validate_output_path(output, inputs=[table], suffixes=[*EXPORT_SUFFIXES, ".html"])
    result = analyze_reliability(table, between, speakers, utterance, release)
    if output is not None and output.suffix.lower() == ".html":
        write_reliability_page(result, output)
        report_output(output)
    else:
        emit_table(result.table, output, _SUMMARY_COLUMNS)
