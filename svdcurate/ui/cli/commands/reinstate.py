"""The `reinstate` command."""

from typing import Annotated

from typer import Argument, Typer

import svdcurate
from svdcurate.ui.cli.options import SESSION_ID_HELP, ReasonOption, YesOption

app = Typer()


@app.command("reinstate")
def reinstate_speaker(
    session_id: Annotated[str, Argument(metavar="ID", help=SESSION_ID_HELP)],
    reason: ReasonOption = None,
    yes: YesOption = False,
) -> None:
    """Revoke a withdrawal in this workspace and in every clone, after confirmation.

    \b
    Example:
      svdcurate reinstate P007
    """
    svdcurate.reinstate(session_id, reason=reason, yes=yes)
