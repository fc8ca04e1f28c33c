"""VOICED, in PhysioNet's layout: one /a/ per adult, recorded with a phone at 8 kHz.

A record's header is authoritative. Its info file is used only if it agrees with the header, since
some info files describe a different record. The groups of the labels are model-labelled.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

lazy import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.labels import HEALTHY, Label, LabelSet, join_labels
from svdcurate.corpora.source import collect_skip_reasons
from svdcurate.errors import SourceError
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry, read_header_comments
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.reasons import ExclusionReason, format_reason

_RECORD_PATTERN = re.compile(r"(?:^|/)(voice\d{3})\.hea$", re.IGNORECASE)
_HEADER_PATTERN = re.compile(
    r"<age>:\s*(\d+)\s*<sex>:\s*([MF])\s*<diagnoses>:([^<]*)", re.IGNORECASE
)
_SCORE_TITLES = {"vhi": "Voice Handicap Index", "rsi": "Reflux Symptom Index"}
_LABELS = LabelSet(
    Label(name, name, group, aliases)
    for name, group, aliases in [
        ("hyperkinetic dysphonia", "functional", ("hyperkineti dysphonia",)),
        ("hypokinetic dysphonia", "functional", ()),
        ("reflux laryngitis", "inflammatory", ()),
        ("adduction deficit", "functional", ()),
        ("glottic insufficiency", "functional", ()),
        ("conversion dysphonia", "functional", ()),
        ("laryngitis", "inflammatory", ()),
        ("chorditis", "inflammatory", ("cordite",)),
        ("nodule", "structural", ("nodules", "vocal fold nodule", "vocal fold nodules")),
        ("polyp", "structural", ("polyps",)),
        ("prolapse", "structural", ("vocal fold prolapse",)),
        ("Reinke's edema", "structural", ()),
        ("rigid vocal fold", "structural", ()),
        ("presbyphonia", "structural", ("presbiphonia",)),
        ("vocal fold paralysis", "neurological", ("paralysis",)),
    ]
)


class _RecordInfo(NamedTuple):
    """The fields of an info file that the record's header does not have."""

    scores: dict[str, float]
    labels: frozenset[str]  # more specific than the header's diagnosis


def _matches_file_names(file_names: Sequence[str]) -> bool:
    return any(_RECORD_PATTERN.search(name) for name in file_names)


def _read_source(source: CorpusSource) -> CorpusContents:
    """List the records of `source`, with the metadata in their headers and info files."""
    source.validate_embedded_metadata("VOICED", _SCORE_TITLES)
    score_names = source.params.source.columns
    entries_by_name = {entry.name: entry for entry in source.entries}
    skip_reasons = collect_skip_reasons(source.entries)
    audio_entries = [entry for name, entry in entries_by_name.items() if name not in skip_reasons]
    rows: list[dict[str, Any]] = []
    sessions = {}
    seen_content_keys = set()
    for entry in audio_entries:
        match = _RECORD_PATTERN.search(entry.name)
        if match is None:
            reason = format_reason(
                ExclusionReason.INVALID_NAME, "VOICED's records are named as voice001.hea"
            )
            rows.append(
                {"file": entry.name, "session_id": None, "utterance": "a_n", "fault": reason}
            )
            continue
        record_id = match[1].lower()
        content_key = f"{record_id} {entry.get_content_key_suffix()}"
        if content_key in seen_content_keys:
            skip_reasons[entry.name] = "a copy of another file"
            continue
        seen_content_keys.add(content_key)
        row: dict[str, Any] = {"file": entry.name, "session_id": record_id, "utterance": "a_n"}
        if session := _read_header(entry):
            info_entry = entries_by_name.get(f"{entry.name[: -len('.hea')]}-info.txt")
            if info_entry is not None:
                info = _read_info_file(info_entry, record_id, session)
                if info is None:
                    skip_reasons[info_entry.name] = (
                        "an info file that does not agree with its record"
                    )
                else:
                    del skip_reasons[info_entry.name]
                    row |= {name: info.scores.get(name) for name in score_names}
                    session["pathologies"] |= info.labels
            sessions[record_id] = session | {"session_id": record_id, "speaker_id": record_id}
        rows.append(row)
    if not sessions:
        raise SourceError("The source contains no record of VOICED. Check source.corpus.")
    recording_columns = ["file", "session_id", "utterance", "fault", *score_names]
    recordings = pd.DataFrame(rows, columns=recording_columns)
    session_table = pd.DataFrame(sessions.values())
    session_table["pathologies"] = session_table["pathologies"].map(join_labels)
    schemas = {
        name: ColumnSchema(
            dtype="float64", description=_SCORE_TITLES[name], unit="points", nullable=True
        )
        for name in score_names
    }
    return CorpusContents(recordings, session_table, skip_reasons, schemas)


def _read_header(entry: FileEntry) -> dict[str, Any] | None:
    """Return the session's fields from a header's comments, or None if they are missing."""
    try:
        comments = " ".join(read_header_comments(entry))
    except READ_ERRORS as error:
        raise SourceError(f"Cannot read {entry.name}: {error}. Copy it again.") from error
    match = _HEADER_PATTERN.search(comments)
    if match is None:
        return None
    age, sex, diagnosis = match.groups()
    diagnosis = diagnosis.strip()
    is_healthy = diagnosis.casefold() == HEALTHY
    return {
        "age": float(age),
        "sex": "male" if sex.upper() == "M" else "female",
        "healthy": is_healthy if diagnosis else None,
        "pathologies": frozenset() if is_healthy else _LABELS.parse_cell(diagnosis),
    }


def _read_info_file(
    entry: FileEntry, record_id: str, session: dict[str, Any]
) -> _RecordInfo | None:
    """Read an info file. Return None unless its id, age and sex match those of the record."""
    with entry.open() as stream:
        lines = stream.read().decode("latin-1").splitlines()
    fields = {}
    for line in lines:
        key, _, value = line.partition("\t")
        fields[key.strip(": ")] = value.strip()
    matches_record = (
        fields.get("ID", "").lower() == record_id
        and fields.get("Age") == f"{session['age']:g}"
        and fields.get("Gender", "").lower() == session["sex"][0]
    )
    if not matches_record:
        return None
    scores = {}
    for name, title in _SCORE_TITLES.items():
        value = fields.get(f"{title} ({name.upper()}) Score", "")
        if value.isdecimal():
            scores[name] = float(value)
    diagnosis = "" if session["healthy"] else fields.get("Diagnosis", "")
    parenthesized_terms = re.findall(r"\((.*?)\)", diagnosis)
    return _RecordInfo(scores, _LABELS.parse_cell(",".join(parenthesized_terms)))


_COHORTS = {
    "hyperkinetic": {"labels": ["hyperkinetic dysphonia"]},
    "hypokinetic": {"labels": ["hypokinetic dysphonia"]},
    "reflux": {"labels": ["reflux laryngitis"]},
    "pathological": {},
}
CORPUS = Corpus(
    name="voiced",
    title="VOICED",
    read_source=_read_source,
    labels=_LABELS,
    matches_file_names=_matches_file_names,
    credit="VOICED: Cesari et al. 2018, PhysioNet, ODC-By 1.0.",
    licence="ODC-By-1.0",
    public=True,
    params={
        "source.columns": list(_SCORE_TITLES),
        "cohorts": _COHORTS,
        "run.cohorts": list(_COHORTS),
        "split.utterances": [["a_n"]],
        "split.frame_utterances": ["a_n"],
        "release.title": "Cured features of VOICED",
    },
)
