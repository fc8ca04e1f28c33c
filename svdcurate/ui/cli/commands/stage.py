"""The `stage` command."""

from typer import Typer

lazy from svdcurate.pipeline.runner import run_stage
lazy from svdcurate.workspace.paths import Workspace

app = Typer()


@app.command("stage", hidden=True)
def execute_stage(name: str) -> None:
    """Run one pipeline stage. The commands in dvc.yaml call this."""
    run_stage(Workspace.find(), name)
