"""Identification of a table's file format from its content, and the size limits."""

import gzip
import io
import re
from enum import Enum, auto
from typing import BinaryIO

from svdcurate.errors import TableError

MAX_TABLE_BYTES = 1 << 30
_SIGNATURE_BYTES = 1024
_CHUNK_BYTES = 1 << 20
_EXPORT_HINT = "Export the table as CSV in UTF-8, or as .xlsx."


class TableFormat(Enum):
    """A supported file format."""

    GZIP = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    SPSS = auto()
    STATA = auto()
    SAS = auto()
    JSON = auto()
    TEXT = auto()


_FORMAT_BY_SIGNATURE = {
    rb"\x1f\x8b": TableFormat.GZIP,
    rb"PAR1": TableFormat.PARQUET,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": TableFormat.WORKBOOK,
    rb"\$FL[23]": TableFormat.SPSS,
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": TableFormat.STATA,
    rb"\x00{12}\xc2\xea\x81\x60": TableFormat.SAS,
    rb'(\xef\xbb\xbf)?\s*(\[\s*[{\]]|\{\s*")': TableFormat.JSON,
}
_ERROR_BY_SIGNATURE = {
    rb"version https://git-lfs": "a Git LFS pointer, not the table. Run `git lfs pull`.",
    rb"(?is)(\xef\xbb\xbf)?\s*(<(!doctype|html|head|meta|body|table|div|style|\?xml)\b|mime-ver)": (
        f"an HTML or XML document, whatever its extension. Open it in Excel. {_EXPORT_HINT}"
    ),
    rb"\{\\rtf": f"a Rich Text (RTF) document, whatever its extension. {_EXPORT_HINT}",
    rb"%PDF-": f"a PDF document. {_EXPORT_HINT}",
    rb"RD[XA][23]\n|X\n\x00\x00": "an R data file. Export the table with write.csv().",
    rb'File type = "ooTextFile|ooBinaryFile': (
        "a Praat object file. In Praat, choose Save as comma-separated file."
    ),
}


def detect_format(file: BinaryIO, name: str) -> TableFormat:
    """Return the format of `file`, and rewind it. Raise TableError for a known unsupported one."""
    prefix = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    for signature, error_message in _ERROR_BY_SIGNATURE.items():
        if re.match(signature, prefix):
            raise TableError(f"{name} is {error_message}")
    for signature, table_format in _FORMAT_BY_SIGNATURE.items():
        if re.match(signature, prefix):
            return table_format
    return TableFormat.TEXT


def decompress_gzip(file: BinaryIO, name: str) -> BinaryIO:
    """Return the uncompressed content of `file`. Raise TableError if it exceeds the size limit."""
    content = io.BytesIO()
    with gzip.open(file) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            content.write(chunk)
            validate_expanded_size(content.tell(), name)
    content.seek(0)
    return content


def validate_expanded_size(size: int, name: str) -> None:
    """Raise TableError if the uncompressed `size`, in bytes, exceeds MAX_TABLE_BYTES."""
    if size > MAX_TABLE_BYTES:
        raise TableError(f"{name} has an uncompressed size over 1 GB, the limit. Split it.")
