"""The `diff` command."""

from typing import Annotated

from typer import Argument, Typer

import svdcurate
from svdcurate.ui.cli.options import RELEASE_HELP, JsonOutputOption
from svdcurate.ui.cli.output import emit_findings
lazy from svdcurate.releases.diff import format_diff
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()


@app.command("diff")
def compare_releases(
    old: Annotated[str, Argument(metavar="OLD", help=RELEASE_HELP)],
    new: Annotated[str, Argument(metavar="NEW", help=RELEASE_HELP)],
    output: JsonOutputOption = None,
) -> None:
    """Compare two releases: recordings, splits, limits and metrics.

    \b
    Example:
      svdcurate diff 1.0.0 1.1.0
    """
    validate_output_path(output, suffixes=[".json"])
    differences = svdcurate.diff(old, new)
    emit_findings(differences, format_diff(differences), output)
