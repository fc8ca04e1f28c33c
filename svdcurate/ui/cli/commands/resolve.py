"""The `resolve` command."""

from typing import Annotated

from typer import Argument, Option, Typer

import svdcurate
from svdcurate.ui.cli.options import SESSION_ID_HELP, ReasonOption, YesOption

app = Typer()


@app.command("resolve")
def resolve_correction(
    session_id: Annotated[
        str | None, Argument(metavar="[ID]", help=f"{SESSION_ID_HELP} Default: all blocking rows.")
    ] = None,
    speaker: Annotated[
        str | None, Option(metavar="ID", help="The withdrawn speaker's current id.")
    ] = None,
    deleted: Annotated[
        bool,
        Option(
            "--deleted", help="The withdrawn speaker's recordings were deleted from the source."
        ),
    ] = False,
    reason: ReasonOption = None,
    yes: YesOption = False,
) -> None:
    """Identify the target of a correction that blocks `release`. Withdrawals remain in effect.

    \b
    Examples:
      svdcurate resolve P007 --deleted
      svdcurate resolve P007 --speaker P006    (after renumbering)
      svdcurate resolve                        (after resampling the files)
    """
    svdcurate.resolve(session_id, speaker=speaker, deleted=deleted, reason=reason, yes=yes)
