"""The `methods` command."""

from typer import Typer

import svdcurate
from svdcurate.ui.cli.options import ReleaseOrWorkspaceOption

app = Typer()


@app.command("methods")
def print_methods(release: ReleaseOrWorkspaceOption = None) -> None:
    """Print a methods paragraph for a paper, generated from the pipeline's recorded outputs.

    \b
    Example:
      svdcurate methods --release 1.0.0
    """
    print(svdcurate.methods(release=release))
