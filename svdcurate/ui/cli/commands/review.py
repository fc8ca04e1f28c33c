"""The `review` command."""

import logging
from typing import Annotated

from typer import Option, Typer

import svdcurate

logger = logging.getLogger(__name__)

app = Typer()


@app.command("review")
def serve_review_page(
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="The port on localhost; 0 selects a free one."),
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in the default browser.")] = True,
    unblind: Annotated[
        bool, Option("--unblind", help="Show the diagnosis, the subset and the model scores.")
    ] = False,
) -> None:
    """Serve a page for listening to suspect recordings and correcting them.

    Prints the page's URL. Decisions are saved to corrections.csv, and the next `repro` applies
    them.

    \b
    Examples:
      svdcurate review
      svdcurate review --port 8765 --no-browser    (after ssh -L 8765:127.0.0.1:8765 HOST)
    """
    server = svdcurate.review(port=port, browser=browser, unblind=unblind)
    print(server.url, flush=True)
    logger.info(
        "Decisions are saved immediately, and `svdcurate repro` applies them. "
        "Press Ctrl-C to stop the server."
    )
    server.wait()
