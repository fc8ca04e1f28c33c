"""Formatting of numbers and lists in messages, and a progress bar."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

_MIN_PRINTED_P_VALUE = 0.001


def format_p_value(p_value: float) -> str:
    """Return `p_value` with three decimals, or "<0.001"."""
    if p_value < _MIN_PRINTED_P_VALUE:
        return f"<{_MIN_PRINTED_P_VALUE}"
    return f"{p_value:.3f}"


def pluralize(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, as in "1 file" and "1,200 files"."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"


def format_list(items: Collection[object], max_items: int = 20) -> str:
    """Join the first `max_items` of `items` with commas, and append the count of the others."""
    text = ", ".join(map(str, list(items)[:max_items]))
    if len(items) <= max_items:
        return text
    return f"{text} and {len(items) - max_items:,} more"


def join_words(items: Sequence[str], conjunction: str = "and") -> str:
    """Join `items`, which must not be empty, as in "a, b and c"."""
    groups = [", ".join(items[:-1]), items[-1]]
    return f" {conjunction} ".join(group for group in groups if group)


@contextmanager
def track_progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar. It is a no-op unless stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)
