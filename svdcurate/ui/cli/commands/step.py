"""The `step` command."""

from typing import Annotated

from typer import Argument, Typer

lazy from svdcurate.pipeline.runner import run_step
lazy from svdcurate.workspace.paths import Workspace

app = Typer()


@app.command("step", hidden=True)
def execute_step(name: str, arguments: Annotated[list[str] | None, Argument()] = None) -> None:
    """Run one step of a pipeline stage, for example to profile it."""
    run_step(Workspace.find(), name, arguments or [])
