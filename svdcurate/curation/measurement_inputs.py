"""The settings and entries with which a workspace's indexed recordings are measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from svdcurate.corpora.workspace_source import select_entries
from svdcurate.curation.corrections.decisions import append_trimmed_rows
from svdcurate.features.registry import get_pipeline_groups
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name
from svdcurate.workspace.params import Params


def build_measurement_settings(params: Params) -> MeasurementSettings:
    """Return the settings for the pipeline's feature groups and `measure.pitch_range`."""
    return MeasurementSettings.parse(
        features=get_pipeline_groups(), pitch_range=params.measure.pitch_range
    )


def select_annotated_entries(
    files: Sequence[str], entries_by_name: Mapping[str, FileEntry], recordings: pd.DataFrame
) -> list[FileEntry]:
    """Return the entries of `files`, each with its paired file, sex, pitch range and utterance.

    These values come from the row of `recordings` that has the file as its `file` or `egg_file`.
    """
    table = append_trimmed_rows(recordings)[["file", "egg_file", "sex", "pitch_range", "utterance"]]
    paired_files = {}
    metadata_by_file: dict[str, dict[str, Any]] = {}
    for row in table.astype("str").fillna("").to_dict("records"):
        voice_file = row.pop("file")
        egg_file = row.pop("egg_file")
        paired_files[voice_file] = egg_file
        paired_files[egg_file] = voice_file
        metadata = {str(column): value or None for column, value in row.items()}
        metadata_by_file[voice_file] = metadata
        metadata_by_file[egg_file] = metadata

    entries = []
    for file, entry in zip(files, select_entries(files, entries_by_name), strict=True):
        paired_entry = find_entry_by_name(paired_files[file], entries_by_name)
        entries.append(entry._replace(paired_entry=paired_entry, **metadata_by_file[file]))
    return entries
