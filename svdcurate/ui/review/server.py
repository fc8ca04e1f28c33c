"""Serve the review page on the loopback address."""

import secrets
import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Self

import pandas as pd
import uvicorn

from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.errors import SvdcurateError, UsageError, wrap_os_errors
from svdcurate.pipeline.upgrade import require_upgraded
from svdcurate.ui.review.details import build_recording_details
from svdcurate.ui.review.routes import create_app
from svdcurate.ui.review.session import ReviewSession
from svdcurate.workspace.paths import Workspace

_LOOPBACK_ADDRESS = "127.0.0.1"
_SHUTDOWN_TIMEOUT_S = 2
_JOIN_TIMEOUT_S = 0.5


class Review:
    """A running review server, as returned by `review`.

    As a context manager, it stops the server at the end of the block.

    Attributes
    ----------
    url : str
        The page's URL, including its access token.

    Examples
    --------
    >>> with svdcurate.review(browser=False) as page:
    ...     print(page.url)
    http://127.0.0.1:.../?token=...
    """

    def __init__(self, session: ReviewSession, listener: socket.socket) -> None:
        token = secrets.token_urlsafe(24)
        self._session = session
        self.url = f"http://{_LOOPBACK_ADDRESS}:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            create_app(session, token),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            access_log=False,  # the log would contain the token
            log_config=None,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S,
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<Review at {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    @wrap_os_errors()
    def queue(self) -> pd.DataFrame:
        """The recordings with suspected issues, in order of decreasing review priority.

        Returns
        -------
        pandas.DataFrame
            `recording_id`, `session_id`, `utterance`, `doubt` (the review priority),
            `reasons` (the issues), and `done` (whether a decision resolves them).

        Examples
        --------
        >>> with svdcurate.review(browser=False) as page:
        ...     queue = page.queue
        >>> pending = queue[~queue["done"]]
        """
        decisions = self._session.get_decisions()
        snapshot = decisions.snapshot
        recordings = snapshot.recordings.dropna(subset="review_priority")
        queue = recordings[["recording_id", "session_id", "utterance"]].assign(
            doubt=recordings["review_priority"],
            reasons=snapshot.issues["description"].groupby(level=0).agg("; ".join),
            done=recordings.index.isin(decisions.get_progress()["resolved_keys"]),
        )
        return queue.reset_index(drop=True)

    def wait(self) -> None:
        """Block until Ctrl-C or `close`. A script calls this to keep the server running.

        Examples
        --------
        >>> from threading import Timer
        >>> page = svdcurate.review(browser=False)
        >>> Timer(0.1, page.close).start()  # instead of Ctrl-C
        >>> page.wait()
        """
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                # On Windows, Ctrl-C cannot interrupt a join without a timeout.
                self._thread.join(_JOIN_TIMEOUT_S)

    def close(self) -> None:
        """Stop the server. All decisions are already saved in corrections.csv.

        Examples
        --------
        >>> svdcurate.review(browser=False).close()
        """
        self._server.should_exit = True
        self._thread.join()


@wrap_os_errors()
def review(
    workspace: str | Path = ".", *, port: int = 0, browser: bool = True, unblind: bool = False
) -> Review:
    """Serve a page for listening to suspect recordings and correcting them.

    The server listens only on localhost. Decisions are saved to corrections.csv, and `repro`
    applies them.

    Parameters
    ----------
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.
    port : int, default 0
        The port to listen on; 0 selects a free port.
    browser : bool, default True
        Open the page in a browser.
    unblind : bool, default False
        Show the diagnoses, which are otherwise hidden.

    Returns
    -------
    Review
        The server, which runs in a background thread. Call its `wait` to block.

    Raises
    ------
    WorkspaceError
        If there is no workspace, or its pipeline has not run.
    UsageError
        If `port` is invalid or in use.

    Examples
    --------
    >>> page = svdcurate.review(browser=False)
    >>> page
    <Review at http://127.0.0.1:...>
    >>> page.close()
    """
    current_workspace = Workspace.find(workspace)
    require_upgraded(current_workspace)
    CorrectionLog(current_workspace).merge_into_file()  # `dvc repro` merges only in memory
    session = ReviewSession(current_workspace, blind=not unblind)
    try:
        listener = socket.create_server((_LOOPBACK_ADDRESS, port))
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot listen on port {port} ({error}). "
            "Choose a different port, or omit it to use a free one."
        ) from error
    server = Review(session, listener)
    if browser:
        Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
    Thread(target=_preload_resources, args=(session,), daemon=True).start()
    return server


def _preload_resources(session: ReviewSession) -> None:
    """List the source's files and load the DSP kernels while the browser starts."""
    with suppress(SvdcurateError, OSError):  # the page's first request reports any error
        first_key = session.get_snapshot().curated.index[0]
        build_recording_details(first_key, session.get_decisions())
