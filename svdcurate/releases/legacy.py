"""Reading releases of older formats. A release is immutable, so it is never migrated on disk.

Limits and models are also stored outside releases, so their own loaders read their older formats.
"""

from pathlib import Path
from typing import Any

from svdcurate.io.files import read_json


def read_format1_assignments(release_directory: Path) -> set[tuple[Any, ...]]:
    """Return the (session_id, speaker_id, split) rows of a format-1 release.

    Format 1 assigned splits per cohort, so a session may have a row for each of several splits.
    """
    assignments: set[tuple[Any, ...]] = set()
    for cohort in read_json(release_directory / "splits" / "frozen.json")["cohorts"].values():
        columns = cohort["rows"]
        assignments.update(
            zip(columns["session_id"], columns["speaker_id"], columns["split"], strict=True)
        )
    return assignments
