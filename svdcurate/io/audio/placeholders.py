"""Detection of the pointers and links that Git LFS and git-annex leave in place of a file."""

import re
from pathlib import Path

from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.reasons import AudioReason

_MAX_POINTER_BYTES = 1024  # the limit in the Git LFS specification
_LFS_PATTERN = re.compile(rb"version https://(?:git-lfs|hawser)\.github\.com/spec/")
# An unlocked file's pointer, or a link's target. An archive stores the target as the content.
_ANNEX_PATTERN = re.compile(rb"(?:[\w./-]*/)?annex/objects/")
_LFS_DETAIL = "it is a Git LFS pointer without the audio; run `git lfs pull` in its repository"
_ANNEX_DETAIL = (
    "it is a git-annex pointer without the audio; "
    "run `datalad get .` or `git annex get .` in its repository"
)
_BROKEN_LINK_DETAIL = "it is a symbolic link to a file that does not exist; restore that file"


def reject_placeholder(entry: FileEntry) -> None:
    """Raise UnusableAudioError if `entry` is a pointer or a broken link, and not the audio."""
    if entry.size > _MAX_POINTER_BYTES:
        return
    path = Path(entry.path)
    is_broken_link = path.is_symlink() and not path.exists()
    if is_broken_link:
        content = path.readlink().as_posix().encode(errors="replace")
    else:
        with entry.open() as stream:
            content = stream.read(_MAX_POINTER_BYTES)
    if _LFS_PATTERN.match(content):
        raise UnusableAudioError(AudioReason.UNREADABLE, _LFS_DETAIL)
    if _ANNEX_PATTERN.match(content):
        raise UnusableAudioError(AudioReason.UNREADABLE, _ANNEX_DETAIL)
    if is_broken_link:
        raise UnusableAudioError(AudioReason.UNREADABLE, _BROKEN_LINK_DETAIL)
