"""The `experiment` command."""

from typing import Annotated

from typer import Argument, Typer

import svdcurate
from svdcurate.ui.cli.output import emit_table

app = Typer()


@app.command("experiment")
def run_experiment(
    name: Annotated[str, Argument(metavar="silva|amara", help="The paper to replicate.")],
) -> None:
    """Run a paper's experiment grid under its original protocol and under the default protocol.

    The results are also written to data/experiments/.

    \b
    Example:
      svdcurate experiment silva
    """
    table = svdcurate.experiment(name)
    emit_table(table, None, list(table.columns))
