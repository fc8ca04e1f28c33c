"""The package's exceptions. Each message names the file or parameter, the cause and the fix."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from svdcurate.reasons import AudioReason, format_reason

_MAX_LISTED_VALUES = 30  # with more valid values, a message that has a suggestion omits them
_MIN_PREFIX_LENGTH = 3  # minimum length of a value that is matched as a prefix of a valid value


class SvdcurateError(Exception):
    """The base class of svdcurate's errors, which the user can fix.

    The message names the file or parameter, the cause and the fix. The command line prints it and
    exits with status 2.

    Examples
    --------
    >>> try:
    ...     svdcurate.load("releases/9.9.9")
    ... except svdcurate.SvdcurateError as error:
    ...     print(type(error).__name__)
    ReleaseError
    """

    def __reduce__(self) -> tuple[object, ...]:
        # Worker processes pickle errors, and a subclass's __init__ may not accept `self.args`.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class UsageError(SvdcurateError, ValueError):
    """An argument, option or params.yaml value is invalid. It is also a ValueError.

    Examples
    --------
    >>> svdcurate.measure("new/", vowel="o")
    Traceback (most recent call last):
    svdcurate.errors.UsageError: Unknown vowel 'o'. Valid: a, i, u.
    """


class TableError(SvdcurateError):
    """An input table or file list cannot be read, or its content is invalid.

    Examples
    --------
    >>> svdcurate.audit("train.csv")
    Traceback (most recent call last):
    svdcurate.errors.TableError: train.csv is not a file. Check the path.
    """


class SourceError(SvdcurateError):
    """The source recordings, or their archive, are missing, modified or invalid.

    Examples
    --------
    >>> svdcurate.measure("nowhere")
    Traceback (most recent call last):
    svdcurate.errors.SourceError: nowhere does not exist. Check the path.
    """


class WorkspaceError(SvdcurateError):
    """The workspace is missing, not built, outdated or locked, or git, DVC or a stage failed.

    Examples
    --------
    >>> svdcurate.repro(workspace="..")
    Traceback (most recent call last):
    svdcurate.errors.WorkspaceError: ... is not in a workspace. ...
    """


class ReleaseError(SvdcurateError):
    """A release, stored table, model or limits file is missing, corrupt or of a newer format.

    Examples
    --------
    >>> svdcurate.verify("9.9.9")
    Traceback (most recent call last):
    svdcurate.errors.ReleaseError: 9.9.9 is not a release. ...
    """


class RemoteError(SvdcurateError):
    """A request to a server, Zenodo, a DVC remote or a Dask cluster failed or was rejected.

    Examples
    --------
    >>> svdcurate.load("file:///no/such/repository", version="1.0.0")
    Traceback (most recent call last):
    svdcurate.errors.RemoteError: `git clone` failed ...
    """


class StorageError(SvdcurateError):
    """A file cannot be read or written, or the disk or the memory is full.

    Examples
    --------
    >>> svdcurate.init("params.yaml/study")
    Traceback (most recent call last):
    svdcurate.errors.StorageError: ...study: Not a directory. ...
    """


class UnusableAudioError(SvdcurateError):
    """A recording cannot be measured. Batch functions store it in `reason` instead of raising.

    Attributes
    ----------
    reason : str
        The error category, as in the column `reason`.
    detail : str
        The specific cause, and the fix if there is one.

    Examples
    --------
    >>> import numpy as np
    >>> svdcurate.measure(np.zeros(16_000), rate=16_000)["reason"].item()
    'silent: ...'
    """

    def __init__(self, reason: AudioReason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return format_reason(self.reason, self.detail)


@contextmanager
def wrap_os_errors() -> Iterator[None]:
    """Convert an OSError or a MemoryError to a StorageError, in a command or public function."""
    try:
        yield
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        raise StorageError(
            f"{prefix}{error.strerror or error}. Check the path, permissions and free space."
        ) from error
    except MemoryError as error:
        raise StorageError(
            "Out of memory. Split a large table into several files, or use fewer jobs."
        ) from error


def format_unknown_value(kind: str, value: object, valid_values: Iterable[object]) -> str:
    """Return an error message for a `value` that is not in `valid_values`, with the closest match.

    `kind` is the noun for the value, such as "vowel".
    """
    names = {str(name).casefold(): str(name) for name in valid_values}
    closest_key = _find_closest_key(str(value).casefold(), names)
    message = f"Unknown {kind} '{value}'."
    if closest_key is not None:
        message += f" Did you mean '{names[closest_key]}'?"
        if len(names) > _MAX_LISTED_VALUES:
            return message
    return f"{message} Valid: {', '.join(names.values())}."


def _find_closest_key(text: str, keys: Collection[str]) -> str | None:
    """Return the first of `keys` that starts with `text`, or else the most similar one, if any."""
    if len(text) >= _MIN_PREFIX_LENGTH:
        for key in keys:
            if key.startswith(text):
                return key
    matches = get_close_matches(text, keys, n=1)
    return matches[0] if matches else None
