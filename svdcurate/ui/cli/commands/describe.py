"""The `describe` command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import svdcurate
from svdcurate.ui.cli.options import ReleaseOrWorkspaceOption
from svdcurate.ui.cli.output import report_output
lazy from svdcurate.analysis.describe.api import DESCRIPTION_SUFFIXES, save_description
lazy from svdcurate.analysis.describe.formatting import format_markdown
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()


@app.command("describe")
def describe_dataset(
    cohort: Annotated[
        str | None,
        Option(metavar="C", help="Compare this cohort's cases and controls, not all speakers."),
    ] = None,
    release: ReleaseOrWorkspaceOption = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write an .xlsx, .csv or .md file."),
    ] = None,
) -> None:
    """Generate tables for a paper: participants, group comparisons and normative values.

    \b
    Example:
      svdcurate describe --cohort pathological -o tables.xlsx
    """
    validate_output_path(output, suffixes=DESCRIPTION_SUFFIXES)
    tables = svdcurate.describe(cohort, release=release)
    if output is None:
        print(format_markdown(tables))
    else:
        save_description(tables, output)
        report_output(output)
