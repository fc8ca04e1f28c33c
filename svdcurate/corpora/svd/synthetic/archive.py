"""Writing the synthetic corpus as a zip in the layout of the SVD's data.zip."""

import csv
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from svdcurate.corpora.svd.synthetic.faults import INJECTED_FAULTS, PAIRED_EGG_SESSIONS
from svdcurate.corpora.svd.synthetic.speakers import SyntheticSession, draw_sessions
from svdcurate.corpora.svd.synthetic.voices import (
    SAMPLE_RATE,
    UTTERANCES,
    record_egg,
    record_phrase,
    record_vowel,
)
from svdcurate.io.audio.nsp import encode_nsp

_MARKER_TEXT = (
    "This corpus is SYNTHETIC. svdcurate computed it from a model of the voice, with seed {seed}.\n"
    "It holds no real person, recording or diagnosis, and a few files are damaged on purpose.\n"
    "Results on it say nothing about real voices.\n"
)
_COLUMNS = (
    "AufnahmeID",
    "AufnahmeTyp",
    "AufnahmeDatum",
    "Diagnose",
    "SprecherID",
    "Geburtsdatum",
    "Geschlecht",
    "Pathologien",
)
_CLIPPING_GAIN = 20

type SignalsByUtterance = dict[str, NDArray[np.int16]]


def write_demo_corpus(path: Path, *, seed: int) -> None:
    """Write the corpus, about 64 MB, to the zip `path`. The same `seed` gives the same bytes.

    The write is not atomic. `INJECTED_FAULTS` lists the deliberate defects.
    """
    sessions = draw_sessions(np.random.default_rng(seed))
    with zipfile.ZipFile(path, "w") as archive:
        _write_member(archive, "SYNTHETIC.txt", _MARKER_TEXT.format(seed=seed).encode())
        _write_member(archive, "summary.csv", _build_summary_csv(sessions))
        for session in sessions:
            # One generator per session, so that changing a session does not affect the others.
            rng = np.random.default_rng([seed, session.session_id])
            for name, content in _generate_session_files(session, rng):
                _write_member(archive, f"{session.session_id}/{name}", content)


def _write_member(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """Write data/`name` to `archive` with a fixed timestamp and fixed attributes."""
    member = zipfile.ZipInfo(f"data/{name}", date_time=(1980, 1, 1, 0, 0, 0))
    member.create_system = 3  # Unix; the default depends on the platform
    member.external_attr = 0o100644 << 16
    archive.writestr(member, content, compress_type=zipfile.ZIP_STORED)


def _build_summary_csv(sessions: list[SyntheticSession]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows(
        (
            session.session_id,
            "p" if session.labels else "n",
            session.recording_date.isoformat(),
            session.diagnosis,
            session.speaker_id,
            session.birth_date.isoformat(),
            session.sex,
            session.labels,
        )
        for session in sessions
        if "no_metadata" not in _get_session_faults(session)
    )
    return buffer.getvalue().encode()


def _get_session_faults(session: SyntheticSession) -> dict[str, tuple[str, ...]]:
    """Return the utterances that each of the session's faults affects, by the fault's name."""
    return {
        name: fault.utterances
        for name, fault in INJECTED_FAULTS.items()
        if fault.session_id == session.session_id
    }


def _generate_session_files(
    session: SyntheticSession, rng: np.random.Generator
) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path relative to the session's directory, and its content."""
    faults = _get_session_faults(session)
    voices, eggs = _synthesize_session(session, rng)
    for utterance, samples in voices.items():
        content = encode_nsp(samples, SAMPLE_RATE)
        if utterance in faults.get("truncated", ()):
            content = content[: len(content) // 2]
        if utterance in faults.get("empty", ()):
            content = b""
        directory = "sentences" if utterance == "phrase" else "vowels"
        yield f"{directory}/{session.session_id}-{utterance}.nsp", content
    for utterance, samples in eggs.items():
        yield f"vowels/{session.session_id}-{utterance}-egg.egg", encode_nsp(samples, SAMPLE_RATE)
    if "stray_remarks" in faults:
        yield f"remarks/{session.session_id}-remarks.txt", b"Synthetische Aufnahme.\n"


def _synthesize_session(
    session: SyntheticSession, rng: np.random.Generator
) -> tuple[SignalsByUtterance, SignalsByUtterance]:
    """Return the signals of the voice files and of the EGG files, with their faults injected."""
    faults = _get_session_faults(session)
    is_whispered = "whispered" in faults
    voices: SignalsByUtterance = {}
    eggs: SignalsByUtterance = {}
    pulses = {}
    for utterance in UTTERANCES:
        if utterance == "phrase":
            voices[utterance] = record_phrase(session.voice, whispered=is_whispered, rng=rng)
        else:
            voices[utterance], pulses[utterance] = record_vowel(
                session.voice, utterance, whispered=is_whispered, rng=rng
            )
    if session.session_id in PAIRED_EGG_SESSIONS:
        eggs["a_n"] = record_egg(pulses["a_n"], rng=rng)

    for name, utterances in faults.items():
        match name, utterances:
            case "silent", (utterance,):
                voices[utterance] = np.zeros_like(voices[utterance])
            case "clipped", (utterance,):
                amplified_samples = voices[utterance].astype(np.int32) * _CLIPPING_GAIN
                voices[utterance] = amplified_samples.clip(-32768, 32767).astype(np.int16)
            case "duplicate_recording", (original_utterance, duplicate_utterance):
                voices[duplicate_utterance] = voices[original_utterance]
            case "swapped_with_egg", (utterance,):
                eggs[utterance] = voices[utterance]
                voices[utterance] = record_egg(pulses[utterance], rng=rng)
            case "unpaired_egg", (utterance,):
                voices[utterance] = record_egg(pulses[utterance], rng=rng)
            case "missing_recording", (utterance,):
                del voices[utterance]
    return voices, eggs
