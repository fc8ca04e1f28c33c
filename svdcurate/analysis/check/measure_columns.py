"""Recognition of measure columns by their headers in a user's table."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import pandas as pd

from svdcurate.io.tables.cells import normalize_cells
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.user_table import UserTable

# Only spellings with one possible unit. `jitter` may be a fraction, a percentage or microseconds.
_SPELLINGS = {
    "f0_median_hz": ("f0 median", "median f0", "median f0 Hz", "median pitch", "median pitch Hz"),
    "f0_mean_hz": ("f0 mean", "mean f0", "mean f0 Hz", "mean pitch", "mean pitch Hz"),
    "jitter_local_pct": ("jitter %", "jitter local %", "local jitter %", "jitt %"),
    "shimmer_local_pct": ("shimmer %", "shimmer local %", "local shimmer %", "shim %"),
    "shimmer_db": ("shimmer local dB", "local shimmer dB", "local dB shimmer", "ShdB"),
    "hnr_db": (
        "HNR", "mean HNR", "HNR mean", "mean HNR dB", "HNR mean dB", "harmonics-to-noise ratio",
        "harmonics-to-noise ratio dB", "mean harmonics-to-noise ratio",
    ),
    "cpps_db": ("CPPS", "smoothed CPP", "smoothed CPP dB"),
}  # fmt: skip
# Patterns that match the likely headers of a measure, keyed by the first word of its name.
_HEADER_PATTERNS = {
    "f0": r"f0|^(mdvp|mean|median)?fo(hz)?$|fundamental|grundfreq|pitch(?!floor|ceiling|range)",
    "jitter": "jit",
    "shimmer": "shim",
    "hnr": "hnr|harmonic",
    "cpps": "cpp|cepstr",
}


def get_aliases(measure: str) -> tuple[str, ...]:
    """Return the aliases of `measure` for `read_user_table`, which ignores percent signs."""
    return tuple(spelling.replace("%", "pct") for spelling in _SPELLINGS.get(measure, ()))


def select_percent_columns(table: UserTable, measures: Iterable[str]) -> UserTable:
    """Move columns such as `Jitter (%)` from `table.extra_columns` to `table.cells`.

    Each moved column is renamed to the one of `measures` that it contains.
    """
    headers_by_key = {
        normalize_column_name(re.sub("(?i)(in )?(%|percent)", "pct", header)): header
        for header in table.extra_columns
    }
    for measure in measures:
        keys = map(normalize_column_name, (measure, *get_aliases(measure)))
        header = next((headers_by_key[key] for key in keys if key in headers_by_key), None)
        if header is not None and measure not in table.cells:
            cells = table.cells.assign(**{measure: normalize_cells(table.extra_columns[header])})
            extra_columns = table.extra_columns.drop(columns=header)
            table = replace(table, cells=cells, extra_columns=extra_columns)
    return table


def find_unread_values(
    table: pd.DataFrame, measure: str, recognized_columns: Collection[str]
) -> pd.Series:
    """Return, per row without `measure`, the header of an unrecognized column that may contain it.

    Rows without a number in such a column are omitted.
    """
    stem = measure.partition("_")[0]
    pattern = _HEADER_PATTERNS.get(stem, f"^{stem}")
    headers = pd.Series(None, table.index, "str")
    for header in table.columns.difference(list(recognized_columns)):
        if re.search(pattern, normalize_column_name(header)):
            has_number = normalize_cells(table[header]).str.contains(r"\d")
            headers = headers.mask(has_number, header)
    if measure in table:
        headers = headers[table[measure].isna()]
    return headers.dropna()
