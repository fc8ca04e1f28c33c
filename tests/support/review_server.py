"""Start the review server, send requests to it, and drive its page."""

import subprocess
import sys
from contextlib import contextmanager

import requests

RECORDING_LOADED_SELECTOR = "body[data-recording]"


@contextmanager
def run_review_server(root, *options):
    """Run `svdcurate review` in the workspace `root`, and yield its URL and its process."""
    command = [sys.executable, "-m", "svdcurate", "review", "--no-browser", *options]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip(), process
        finally:
            process.kill()


def send_request(review, path, body=None, **options):
    """Request `path` from `review` with its token: by POST if there is a `body`, else by GET."""
    url = review.url.replace("/?", f"/{path}?")
    method = "POST" if body else "GET"
    return requests.request(method, url, json=body, timeout=60, **options)


def advance_to_next_recording(page, *keys):
    """Press `keys`, and wait until a different recording is drawn and playable."""
    previous_name = page.get_attribute("body", "data-recording")
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_function(
        "name => document.body.dataset.recording !== name", arg=previous_name, polling=5
    )
