"""The `repro` command."""

from typing import Annotated

from typer import Argument, Typer

import svdcurate

app = Typer()


@app.command("repro", context_settings={"ignore_unknown_options": True})
def reproduce_pipeline(
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[DVC ARGS]",
            help="A target stage, or options of `dvc repro`.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Run the outdated pipeline stages, like `dvc repro` but without activating the venv.

    \b
    Examples:
      svdcurate repro
      svdcurate repro cure    (only up to the curated table)
    """
    svdcurate.repro(*(arguments or []))
