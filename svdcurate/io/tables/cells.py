"""Normalization of the cells of user tables."""

import string

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Numeric codes such as -99 and 999 are not listed, because they may be measured values.
_NULL_VALUES = [
    *["", "-", "--", "–", "—", "?", "??", "???"],
    *["na", "n/a", "n.a.", "n. a.", "<na>", "nan", "nat", "null", "none", "\\n"],
    *["unknown", "not known", "not available", "missing", "no data", "(blank)", "(null)"],
    *["not applicable", "not recorded", "not reported", "not specified", "not assessed"],
    *["unk", "nask", "asku", "navu"],  # REDCap's missing data codes
    *["0000-00-00", "0000-00-00 00:00:00", "00.00.0000", "00/00/0000"],  # databases' null dates
    *["k.a.", "k. a.", "k.a", "keine angabe", "unbekannt"],
    *["--undefined--", "undefined"],  # Praat
    *[".", "._", *(f".{letter}" for letter in string.ascii_lowercase)],  # SAS, SPSS and Stata
    *["#n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#error!"],
    *["#nv", "#wert!", "#bezug!", "#zahl!"],  # the error cells of German Excel
]
# Whitespace, and invisible characters: byte order mark, zero-width space, directional marks.
_PADDING = (
    f"{string.whitespace}\x1a\x1c\x1d\x1e\x1f\x85\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"
    "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"
)
_MAX_EXACT_INTEGER = 2**53


def normalize_cells(column: pd.Series, *, is_free_text: bool = False) -> pd.Series:
    """Return `column` as stripped NFC strings, with NaN for empty cells and missing-value codes.

    With `is_free_text`, the codes are kept as text.
    """
    if column.dtype.kind == "f":
        return format_numbers(column)
    text = column.astype("str")
    if not _is_plain_ascii(text):
        text = _normalize_characters(text)
    null_values = pa.array([""] if is_free_text else _NULL_VALUES)
    values = pa.array(text)
    is_null = pc.is_in(pc.ascii_lower(values), null_values)
    return (
        _convert_to_series(pc.if_else(is_null, None, values), column)
        if pc.any(is_null).as_py()
        else text
    )


def strip_cells(text: pd.Series) -> pd.Series:
    """Return `text` without leading and trailing whitespace and invisible characters."""
    return text if _is_plain_ascii(text) else text.str.strip(_PADDING)


def format_numbers(numbers: pd.Series) -> pd.Series:
    """Return floats as their shortest exact strings, and integral floats as integers."""
    values = pa.array(numbers)
    is_integer = pc.and_(
        pc.equal(pc.floor(values), values), pc.less(pc.abs(values), float(_MAX_EXACT_INTEGER))
    )
    integers = pc.if_else(is_integer, values, None).cast(pa.int64())
    fractions = pc.if_else(is_integer, None, values)
    text = pc.coalesce(integers.cast(pa.string()), fractions.cast(pa.string()))
    return _convert_to_series(text, numbers)


def _convert_to_series(text: pa.Array, template: pd.Series) -> pd.Series:
    """Return `text` with the index and name of `template`."""
    return text.to_pandas().astype("str").set_axis(template.index).rename(template.name)


def _is_plain_ascii(text: pd.Series) -> bool:
    """Return True only if `text` is ASCII without whitespace, control characters or quotes.

    This scans Arrow's buffers, which is much faster than a string function. As signed integers,
    the bytes of non-ASCII characters are negative.
    """
    buffers = [chunk.buffers()[-1] for chunk in pa.chunked_array(text).chunks]
    return all(np.frombuffer(buffer, np.int8).min() > ord('"') for buffer in buffers if buffer)


def _normalize_characters(text: pd.Series) -> pd.Series:
    text = text.str.strip(_PADDING)
    if text.str.startswith('="').any():  # exporters write ="007" to protect leading zeros
        text = text.str.replace(r'^="([^"]*)"$', r"\1", regex=True)
    is_ascii = pc.string_is_ascii(pa.array(text))
    if not pc.all(is_ascii, min_count=0).as_py():
        values = pc.unique(pc.filter(pa.array(text), pc.invert(is_ascii))).to_pandas()
        if not values.str.normalize("NFC").equals(values):
            text = text.str.normalize("NFC")
    return text
