"""The `verify` command."""

from typing import Annotated

from typer import Argument, Exit, Typer

import svdcurate
from svdcurate.ui.cli.options import RELEASE_HELP

app = Typer()


@app.command("verify")
def verify_release(release: Annotated[str, Argument(metavar="RELEASE", help=RELEASE_HELP)]) -> None:
    """Detect changed, missing or extra files, and validate the tables. Exits 1 on any problem.

    \b
    Example:
      svdcurate verify releases/1.0.0
    """
    problems = svdcurate.verify(release)
    if problems:
        print("\n".join(problems))
    else:
        print(f"{release} is intact, and its tables are valid.")
    raise Exit(1 if problems else 0)
