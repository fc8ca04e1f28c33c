"""Listing the files in directories and ZIP archives, and reading them without extraction."""

import io
import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile, ZipInfo

from svdcurate.errors import SourceError, StorageError
from svdcurate.io.audio import wfdb
from svdcurate.io.paths import path_exists

AUDIO_SUFFIXES = frozenset({
    ".nsp", ".egg", ".wav", ".wave", ".flac", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf",
    ".ogg", ".oga", ".opus", ".mp3", ".w64", ".rf64", ".sph", ".nist", wfdb.HEADER_SUFFIX,
    ".bwf", ".m4a", ".m4b", ".aac", ".wma", ".amr", ".awb", ".3gp", ".3gpp", ".3g2", ".3ga",
    ".webm", ".weba", ".mka", ".mkv", ".mp4", ".m4v", ".mov", ".qta", ".avi", ".wmv", ".mpg",
    ".mts", ".mp2", ".ac3", ".wv", ".ape", ".dss",
})  # fmt: skip
READ_ERRORS = (OSError, BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)

_SPAN_SUFFIX_PATTERN = re.compile(r"#t=[\w.+-]*,[\w.+-]*$")
_PATH_TRAVERSAL_PATTERN = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)")
_MAX_COMPRESSION_RATIO = 100  # speech has a ratio of 2 to 3
# A member up to this size is read into memory, and may have any compression ratio: that of a short
# silent file can be 1000.
_MAX_IN_MEMORY_BYTES = 64 << 20
_CHECKSUM_BLOCK_BYTES = 1 << 20
_ZIP_UTF8_FLAG = 1 << 11
_ZIP_UNIX_SYSTEMS = (3, 19)  # Unix and macOS, in a member's field "version made by"


class TimeSpan(NamedTuple):
    """An interval of a file, in seconds from its start."""

    start_s: float
    end_s: float | None  # None is the end of the file


class FileEntry(NamedTuple):
    """A file, a member of a ZIP archive, or a time span of either.

    A WFDB record is represented by its header. Its `signal_files` count in `size` and `signature`.
    """

    name: str  # the display name, which includes the span
    path: str  # path of the file or archive
    member: str | None  # the name within the archive
    size: int  # in bytes
    signature: str  # changes when the content changes
    span: TimeSpan | None = None
    signal_files: tuple[FileEntry, ...] = ()
    paired_entry: FileEntry | None = None  # the EGG file of a voice file, or the reverse
    sex: str | None = None  # the speaker's: female or male
    pitch_range: str | None = None  # a curator's override: FLOOR:CEILING, or auto
    utterance: str | None = None  # the declared content: a_n, phrase, or a vowel without a pitch

    @property
    def file_name(self) -> str:
        """The name without the span."""
        return self.name if self.span is None else self.name.rpartition("#t=")[0]

    @property
    def suffix(self) -> str:
        """The file name's extension in lower case, with its dot."""
        return self.file_name[self.file_name.rfind(".") :].lower()

    @property
    def is_system_file(self) -> bool:
        """Whether this is an AppleDouble metadata file, which macOS creates."""
        return "__MACOSX/" in self.name or self.name.rpartition("/")[2].startswith("._")

    def replace_span(self, start_s: float, end_s: float | None = None) -> FileEntry:
        """Return the entry `NAME#t=START,END` for an interval, in seconds from the file's start."""
        span = TimeSpan(float(start_s), None if end_s is None else float(end_s))
        paired_entry = self.paired_entry
        if paired_entry is not None:
            paired_entry = paired_entry.replace_span(start_s, end_s)
        name = format_span_name(self.name, span)
        return self._replace(name=name, span=span, paired_entry=paired_entry)

    def get_content_key_suffix(self) -> str:
        """Return the span and the signal files' checksums, which also determine the samples.

        It is empty for an ordinary file, and the same in a directory as in a ZIP archive.
        """
        span_suffix = self.name.removeprefix(self.file_name)
        checksums = (f"+{_compute_content_signature(entry)}" for entry in self.signal_files)
        return span_suffix + "".join(checksums)

    def open(self) -> IO[bytes]:
        """Open the entire file or archive member for binary reading."""
        if self.member is None:
            return open(self.path, "rb")  # noqa: PTH123 - a Path would double the time
        archive = _open_archive(self.path, os.stat(self.path).st_mtime_ns)  # noqa: PTH116
        if self.size > _MAX_IN_MEMORY_BYTES:
            return archive.open(self.member)
        return io.BytesIO(archive.read(self.member))


def format_span_name(name: str, span: TimeSpan) -> str:
    """Return `name` with the suffix `#t=START,END` of `span`, replacing any previous span."""
    times = ("" if time_s is None else repr(float(time_s)).removesuffix(".0") for time_s in span)
    return f"{_SPAN_SUFFIX_PATTERN.sub('', name)}#t={','.join(times)}"


def find_entry_by_name(name: str, entries_by_name: Mapping[str, FileEntry]) -> FileEntry | None:
    """Return the entry of the file or time span `name`, or None if there is none."""
    if name in entries_by_name:
        return entries_by_name[name]
    file_name, _, times = name.rpartition("#t=")
    start, _, end = times.partition(",")
    try:
        return entries_by_name[file_name].replace_span(float(start), float(end) if end else None)
    except KeyError, ValueError:
        return None


def read_header_comments(record: FileEntry) -> list[str]:
    """Return the comment lines of a WFDB record's header, without the leading #."""
    with record.open() as stream:
        return [line[1:].strip() for line in wfdb.read_lines(stream) if line.startswith("#")]


def list_entries(
    path: Path, *, name: str = "", ignored_directories: Iterable[Path] = ()
) -> list[FileEntry]:
    """Return every file and archive member at or under `path`, sorted by name.

    In the entries' names, `name` replaces `path`. Raise SourceError if `path` does not exist.
    """
    if not path_exists(path):
        raise SourceError(f"{path} does not exist. Check the path.")
    if not path.is_dir() and path.suffix.lower() in (wfdb.HEADER_SUFFIX, wfdb.SIGNAL_SUFFIX):
        return [_find_wfdb_record(path, name or path.name)]
    entries = []
    for file_path, display_name in walk_files(path, name, ignored_directories):
        if is_archive(display_name):
            entries += _list_archive_members(file_path, display_name)
        else:
            entries.append(_build_file_entry(file_path, display_name))
    return sorted(_group_wfdb_records(entries), key=lambda entry: entry.name)


def is_archive(name: str) -> bool:
    """Return whether `name` is that of a ZIP archive, and not of its AppleDouble file."""
    return name.lower().endswith(".zip") and not name.rpartition("/")[2].startswith("._")


def read_size_and_signature(file_path: str) -> tuple[int, str]:
    """Return a file's size in bytes, and a string of its size and timestamps."""
    try:
        status = os.stat(file_path)  # noqa: PTH116 - a Path per file would double a listing's time
    except OSError:
        return 0, "unreadable"  # such as a broken link; opening the file reports the cause
    return status.st_size, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def walk_files(
    path: Path, name: str = "", ignored_directories: Iterable[Path] = ()
) -> Iterator[tuple[str, str]]:
    """Yield the absolute path and the display name of each file at or under `path`.

    Follow symbolic links. Skip hidden subdirectories and `ignored_directories`.
    """
    root = str(path.absolute())
    if not path.is_dir():
        yield root, _normalize_name(name or path.name)
        return
    skipped_ids = {
        _get_directory_id(directory) for directory in ignored_directories if directory.exists()
    }
    skipped_ids.discard(_get_directory_id(path))
    tree = os.walk(root, onerror=_raise_listing_error, followlinks=True)
    for directory, subdirectories, file_names in tree:
        directory_id = _get_directory_id(Path(directory))
        if directory_id in skipped_ids:
            subdirectories.clear()
            continue
        skipped_ids.add(directory_id)
        subdirectories[:] = sorted(child for child in subdirectories if not child.startswith("."))
        relative_path = directory[len(root) :].replace(os.sep, "/").strip("/")
        prefix = "".join(f"{text.rstrip('/')}/" for text in (name, relative_path) if text)
        for file_name in file_names:
            yield directory + os.sep + file_name, _normalize_name(prefix + file_name)


def _build_file_entry(file_path: str, name: str) -> FileEntry:
    size, signature = read_size_and_signature(file_path)
    return FileEntry(name, file_path, None, size, signature)


def _group_wfdb_records(entries: list[FileEntry]) -> list[FileEntry]:
    """Return `entries`, with each WFDB signal file moved into the entry of its header."""
    entries_by_name = {entry.name: entry for entry in entries}
    records = {
        entry.name: _attach_signal_files(entry, entries_by_name.get)
        for entry in entries
        if entry.name.lower().endswith(wfdb.HEADER_SUFFIX)
    }
    attached_names = {entry.name for record in records.values() for entry in record.signal_files}
    attached_names -= records.keys()
    return [records.get(entry.name, entry) for entry in entries if entry.name not in attached_names]


def _attach_signal_files(
    header: FileEntry, find_entry: Callable[[str], FileEntry | None]
) -> FileEntry:
    """Return `header` with those of its signal files that exist in the same directory."""
    prefix = header.name[: header.name.rfind("/") + 1]
    file_names = []
    with suppress(*READ_ERRORS), header.open() as stream:  # decoding reports the cause
        file_names = wfdb.list_signal_files(wfdb.read_lines(stream))
    signal_files = []
    for file_name in filter(wfdb.is_bare_file_name, file_names):
        if entry := find_entry(_normalize_name(prefix + file_name)):
            signal_files.append(entry)
    return header._replace(
        size=sum(entry.size for entry in (header, *signal_files)),
        signature="+".join(entry.signature for entry in (header, *signal_files)),
        signal_files=tuple(signal_files),
    )


def _find_wfdb_record(path: Path, name: str) -> FileEntry:
    """Return the record that the header or signal file `path` belongs to, or else that file."""
    prefix = _normalize_name(name[: name.rfind("/") + 1])

    def find_sibling(display_name: str) -> FileEntry | None:
        sibling_path = path.absolute().parent / display_name.removeprefix(prefix)
        # os.path.isfile returns False for a name that is too long.
        if not os.path.isfile(sibling_path):  # noqa: PTH113
            return None
        return _build_file_entry(str(sibling_path), display_name)

    entry = _build_file_entry(str(path.absolute()), _normalize_name(name))
    if path.suffix.lower() == wfdb.HEADER_SUFFIX:
        return _attach_signal_files(entry, find_sibling)
    for suffix in (wfdb.HEADER_SUFFIX, wfdb.HEADER_SUFFIX.upper()):
        if header := find_sibling(prefix + _normalize_name(path.stem) + suffix):
            record = _attach_signal_files(header, find_sibling)
            if any(signal_file.path == entry.path for signal_file in record.signal_files):
                return record
    return entry


def _compute_content_signature(entry: FileEntry) -> str:
    """Return the size and CRC-32 of `entry`, in the form of an archive member's signature."""
    if entry.member is not None:
        return entry.signature
    checksum = 0
    try:
        with entry.open() as file:
            while block := file.read(_CHECKSUM_BLOCK_BYTES):
                checksum = zlib.crc32(block, checksum)
    except OSError:
        return entry.signature  # decoding reports the cause
    return f"{entry.size}-{checksum:08x}"


def _get_directory_id(directory: Path) -> tuple[int, int] | Path:
    """Return the device and inode, or the resolved path where inodes are 0 (network drives)."""
    status = directory.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else directory.resolve()


def _raise_listing_error(error: OSError) -> None:
    raise StorageError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")


def _normalize_name(name: str) -> str:
    """Return `name` in Unicode NFC, with backslash escapes for bytes that are not UTF-8."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


@lru_cache(maxsize=128)
def _open_archive(path: str, modified_ns: int) -> ZipFile:
    """Open the archive `path`, or return it from the cache if `modified_ns` is unchanged.

    Reading a large archive's central directory takes as long as reading fifty recordings.
    """
    return ZipFile(path)


if hasattr(os, "register_at_fork"):  # a DataLoader's workers must not share a file offset
    os.register_at_fork(after_in_child=_open_archive.cache_clear)


def _list_archive_members(archive_path: str, display_name: str) -> list[FileEntry]:
    """Return the files in an archive. Raise SourceError if it is corrupt or unsafe."""
    try:
        status = Path(archive_path).stat()
        archive = _open_archive(archive_path, status.st_mtime_ns)
        members = [member for member in archive.infolist() if not member.is_dir()]
    except (*READ_ERRORS, ValueError) as error:
        raise SourceError(
            f"{archive_path} is not a valid ZIP archive ({error}). "
            "Download it again, or remove it from the source."
        ) from error
    _validate_compression_ratio(archive_path, status.st_size, members)
    entries = {}
    for member in members:
        member_path = _decode_member_path(member)
        if _PATH_TRAVERSAL_PATTERN.search(member_path):
            raise SourceError(
                f"{archive_path} has a member whose path leads outside the archive: "
                f"{member_path!r}. Remove the archive from the source."
            )
        name = f"{display_name}/{_normalize_name(member_path)}"
        signature = f"{member.file_size}-{member.CRC:08x}"
        entries[name] = FileEntry(name, archive_path, member.filename, member.file_size, signature)
    return list(entries.values())


def _decode_member_path(member: ZipInfo) -> str:
    """Return the path of `member`, with forward slashes.

    macOS and Linux store the file system's UTF-8 bytes without the UTF-8 flag, and `zipfile`
    decodes an unflagged name as code page 437, unless an extra field replaces it.
    """
    path = member.filename.replace("\\", "/")
    is_unicode = member.flag_bits & _ZIP_UTF8_FLAG or member.filename != member.orig_filename
    if is_unicode or member.create_system not in _ZIP_UNIX_SYSTEMS:
        return path
    return path.encode("cp437").decode(errors="backslashreplace")


def _validate_compression_ratio(
    archive_path: str, archive_size: int, members: list[ZipInfo]
) -> None:
    """Raise SourceError if a member, or the entire archive, may be a decompression bomb."""
    sizes = [(member.file_size, member.compress_size) for member in members]
    sizes.append((sum(member.file_size for member in members), archive_size))
    for size, compressed_size in sizes:
        if size > max(_MAX_IN_MEMORY_BYTES, _MAX_COMPRESSION_RATIO * compressed_size):
            raise SourceError(
                f"{archive_path} would expand over {_MAX_COMPRESSION_RATIO}-fold, which is "
                "implausible for audio. Remove it from the source."
            )
