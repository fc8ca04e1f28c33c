"""The `release` command."""

import logging

from typer import Typer

import svdcurate
from svdcurate.ui.cli.options import RemoteOption, VersionArgument

logger = logging.getLogger(__name__)

app = Typer()


@app.command("release")
def create_release(version: VersionArgument, remote: RemoteOption = None) -> None:
    """Freeze the pipeline's outputs as releases/VERSION, and record the release in git and DVC.

    \b
    Example:
      svdcurate release 1.0.0
    """
    directory = svdcurate.release(version, remote=remote)
    logger.info(
        f"Wrote {directory} and the tag v{directory.name}. "
        "The assignment of its speakers to train, val and test is now permanent."
    )
    logger.info(f"Next: svdcurate publish {directory.name}")
