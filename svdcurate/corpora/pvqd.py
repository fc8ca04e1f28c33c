"""The Perceptual Voice Qualities Database (PVQD), in the layout of its download.

It has one uncut recording per speaker, with the mean of its clinicians' ratings. The diagnoses are
free text. The labels that they map to, and the labels' groups, are model-labelled.
"""

import re
from collections.abc import Mapping, Sequence

lazy import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.labels import Label, LabelSet, join_labels
from svdcurate.corpora.source import collect_skip_reasons
from svdcurate.errors import SourceError
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.reasons import ExclusionReason, format_reason
from svdcurate.utterances import UNCUT
lazy from svdcurate.corpora.detection import find_table_entries, has_columns, read_table_bytes
lazy from svdcurate.corpora.speakers import SEX_BY_SPELLING
lazy from svdcurate.io.tables.reader import parse_user_table
lazy from svdcurate.io.tables.user_table import UserTable

_SPEAKER_ID_PATTERN = re.compile(r"(?:^|/)((?:BL|LA|NYU|PT|SJ)\d+)[^/]*$", re.IGNORECASE)
_QUALITIES_BY_SCALE = {
    "cape_v": ("severity", "roughness", "breathiness", "strain", "pitch", "loudness"),
    "grbas": ("grade", "roughness", "breathiness", "asthenia", "strain"),
}
_RATING_SCHEMAS = {
    f"{scale}_{quality}": ColumnSchema(
        dtype="float64",
        description=f"The clinicians' mean {scale.upper().replace('_', '-')} rating of {quality}",
        unit="0–100" if scale == "cape_v" else "0–3",
        nullable=True,
    )
    for scale, qualities in _QUALITIES_BY_SCALE.items()
    for quality in qualities
}
# The group of each label, and a regular expression for its spellings in the table.
_DIAGNOSES = {
    "muscle tension dysphonia": ("functional", "mtd"),
    "paradoxical vocal fold motion": ("functional", "pvfm"),
    "vocal fold paralysis": ("neurological", "para?lysis"),
    "vocal fold paresis": ("neurological", "paresis|hypomobility"),
    "spasmodic dysphonia": ("neurological", "spasmodic"),
    "Parkinson's disease": ("neurological", "parkinson"),
    "tremor": ("neurological", "tremor"),
    "atrophy": ("structural", "atrophy"),
    "lesion": ("structural", "lesion|phonotrauma"),
    "polyp": ("structural", "pa?olyp"),
    "nodules": ("structural", "nodule"),
    "cyst": ("structural", "cyst"),
    "scar": ("structural", "scar"),
    "edema": ("structural", "edema"),
    "granuloma": ("structural", "granuloma"),
    "stenosis": ("structural", "stenosis"),
    "laryngitis": ("inflammatory", "laryngitis"),
    "leukoplakia": ("tumour", "leukoplakia"),
    "carcinoma": ("tumour", "cancer|carcinoma"),
}
_UNSPECIFIED_LABEL = "voice disorder"
_HEALTHY_CODE = "n"
_ALIASES = {"vocal fold paralysis": ("paralysis",), "muscle tension dysphonia": ("MTD",)}
_LABELS = [
    Label(name, name, group, _ALIASES.get(name, ())) for name, (group, _) in _DIAGNOSES.items()
]
_DEMOGRAPHICS_COLUMNS = {"id": ("Participant ID",), "sex": ("Gender",), "age": (), "diagnosis": ()}
_RATINGS_COLUMNS = {
    "id": ("File",),
    "characteristics": (),
    "mean": ("Average all ratings all times",),
}


def _matches_file_names(file_names: Sequence[str]) -> bool:
    return any(_SPEAKER_ID_PATTERN.search(name) and "nss" in name.lower() for name in file_names)


def _read_source(source: CorpusSource) -> CorpusContents:
    """List the recordings of `source`, with their demographics and the requested ratings."""
    source.validate_embedded_metadata("PVQD", _RATING_SCHEMAS)
    skip_reasons = collect_skip_reasons(source.entries)
    files = [entry.name for entry in source.entries if entry.name not in skip_reasons]
    session_ids = [_parse_speaker_id(name) for name in files]
    recordings = pd.DataFrame(
        {"file": files, "session_id": session_ids, "utterance": UNCUT}, dtype="str"
    )
    recordings.loc[recordings["session_id"].isna(), "fault"] = format_reason(
        ExclusionReason.INVALID_NAME, "PVQD's files start with the speaker's id, as in BL01"
    )
    demographics_table = _read_table(source, _DEMOGRAPHICS_COLUMNS, "Demographics.xlsx")
    del skip_reasons[demographics_table.name]
    sessions = _parse_sessions(demographics_table)
    rating_names = source.params.source.columns
    if rating_names:
        ratings_table = _read_table(source, _RATINGS_COLUMNS, "Ratings_both_scales.xlsx")
        del skip_reasons[ratings_table.name]
        ratings = _parse_ratings(ratings_table).reindex(columns=rating_names)
        recordings = recordings.join(ratings, on="session_id")
    schemas = {name: _RATING_SCHEMAS[name] for name in rating_names}
    return CorpusContents(recordings, sessions, skip_reasons, schemas)


def _parse_speaker_id(file_name: str) -> str | None:
    match = _SPEAKER_ID_PATTERN.search(file_name)
    return match[1].upper() if match else None


def _read_table(
    source: CorpusSource, columns: Mapping[str, Sequence[str]], expected_name: str
) -> UserTable:
    """Read the first table that has `columns`, trying the file `expected_name` first.

    Rows without an id contain summary statistics, and are dropped.
    """
    entries = find_table_entries(source.entries)
    for entry in sorted(entries, key=lambda entry: expected_name not in entry.name):
        content = read_table_bytes(entry)
        if has_columns(content, columns):
            cells = parse_user_table(content, entry.name, columns, keep_extra_columns=True).cells
            cells = cells.dropna(subset="id")
            # Two ids are misspelt, with ST in place of SJ.
            speaker_ids = cells["id"].str.upper().str.replace("^ST", "SJ", regex=True)
            return UserTable(cells.assign(id=speaker_ids), entry.name)
    raise SourceError(
        f"PVQD's {expected_name} is missing from the source. Set source.location to the complete "
        "download."
    )


def _parse_sessions(table: UserTable) -> pd.DataFrame:
    speaker_ids = table.cells["id"]
    diagnoses = table.cells["diagnosis"].str.casefold()
    table.reject_rows(speaker_ids.duplicated(), "id", "An earlier row has this id. Remove one.")
    return pd.DataFrame(
        {
            "session_id": speaker_ids,
            "speaker_id": speaker_ids,
            "sex": table.parse_choices("sex", SEX_BY_SPELLING),
            "age": pd.to_numeric(table.cells["age"], errors="coerce"),
            "healthy": (diagnoses == _HEALTHY_CODE).astype("boolean").mask(diagnoses.isna()),
            "pathologies": diagnoses.fillna(_HEALTHY_CODE).map(_extract_labels),
            "diagnosis": table.cells["diagnosis"].fillna(""),
            "site": speaker_ids.str.extract("([A-Z]+)", expand=False),
        }
    )


def _extract_labels(diagnosis: str) -> str:
    """Return the `pathologies` cell for a free-text `diagnosis` in lower case."""
    if diagnosis == _HEALTHY_CODE:
        return ""
    names = [name for name, (_, pattern) in _DIAGNOSES.items() if re.search(pattern, diagnosis)]
    return join_labels(names or [_UNSPECIFIED_LABEL])


def _parse_ratings(table: UserTable) -> pd.DataFrame:
    """Return the mean ratings, with a row per speaker and a column per scale and quality."""
    names = table.cells["characteristics"].str.casefold().str.replace(r"\W+", "_", regex=True)
    return table.parse_numbers("mean").groupby([table.cells["id"], names]).mean().unstack()


_COHORTS = {
    "pathological": {},
    "paralysis": {"labels": ["vocal fold paralysis", "vocal fold paresis"]},
}
CORPUS = Corpus(
    name="pvqd",
    title="the Perceptual Voice Qualities Database",
    read_source=_read_source,
    labels=LabelSet([*_LABELS, Label(_UNSPECIFIED_LABEL, _UNSPECIFIED_LABEL)]),
    matches_file_names=_matches_file_names,
    credit=(
        "Perceptual Voice Qualities Database (PVQD): Patrick R. Walden 2020, Mendeley Data, "
        "CC BY 4.0. The ratings are those of its clinicians."
    ),
    licence="CC-BY-4.0",
    public=True,
    params={
        "source.columns": list(_RATING_SCHEMAS),
        "cohorts": _COHORTS,
        "run.cohorts": list(_COHORTS),
        "split.utterances": [["a_n"]],
        # The controls are much younger than the patients, so a tighter bound gives few pairs.
        "split.age_within_years": 10,
    },
)
