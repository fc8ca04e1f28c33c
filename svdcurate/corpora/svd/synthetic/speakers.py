"""The synthetic speakers. Ages, dates and voices depend on the seed; ids and labels do not."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from svdcurate.corpora.svd.synthetic.voices import VoiceParameters, draw_voice

# Far above the real database's ids, so that none of its errata applies here.
FIRST_SESSION_ID = 90001
FIRST_SPEAKER_ID = 80001

_DAYS_PER_YEAR = 365.25
_EARLY_CONTROL_PROBABILITY = 0.75  # probability that a control is recorded in the first year
_YOUNG_CONTROL_SEXES = "wm" * 23
_OLDER_CONTROL_SEXES = "wwm" * 8


@dataclass(frozen=True)
class _Disorder:
    """The patients with one label. Each letter of a string of sexes stands for one patient."""

    label: str
    diagnoses: tuple[str, ...]  # assigned round-robin
    severity: float  # mean shift of the voice, in standard deviations of the healthy voices
    matchable_sexes: str  # patients of about the age of one of the older controls
    elderly_sexes: str
    tremor_pct: float = 0.0


_DISORDERS = (
    _Disorder("Dysphonie", ("Dysphonie unklarer Ursache", ""), 1.3, "wm" * 7, "wm" * 3),
    _Disorder(
        "Laryngitis",
        ("chronische Laryngitis",) * 4 + ("akute Laryngitis",),
        1.5,
        "wm" * 7,
        "mmw" * 2,
    ),
    _Disorder(
        "Rekurrensparese",
        ("Stillstand links", "Stillstand rechts, nach Operation"),
        1.8,
        "ww" + "wm" * 6,
        "wm" * 3,
    ),
    _Disorder("Spasmodische Dysphonie", ("Adduktortyp",), 1.4, "w" * 15, "wwmmm", tremor_pct=2.0),
)

# Labels, sex, age in years and severity of the speakers outside the four single-label cohorts.
_OTHER_SPEAKERS = (
    ("Hyperfunktionelle Dysphonie", "w", 27, 0.8),
    ("Reinke Ödem", "w", 56, 1.8),
    ("Laryngitis, Leukoplakie", "m", 61, 1.8),
    ("Morbus Parkinson, Dysphonie", "m", 72, 1.4),
    ("Gesangsstimme", "w", 25, -1.0),
    ("", "w", 16, 0.0),
    ("Dysphonie", "m", 15, 1.2),
)

# First sessions of the speakers with repeat visits, listed once per repeat visit.
_REPEATED_SESSIONS = (90005, 90072, 90092, 90112, 90112, 90131, 90131, 90131, 90132)
_LATER_PATIENT_SESSION = 90030


@dataclass(frozen=True)
class SyntheticSession:
    """One recording session. `sex` is "w" or "m", and `labels` is empty for a healthy speaker."""

    session_id: int
    speaker_id: int
    sex: str
    birth_date: date
    recording_date: date
    labels: str
    diagnosis: str
    voice: VoiceParameters


def draw_sessions(rng: np.random.Generator) -> list[SyntheticSession]:
    """Return every session in order of id.

    As in the real database, controls are mostly younger than patients and were recorded earlier.
    """
    sessions: list[SyntheticSession] = []

    def add_speaker(
        sex: str,
        age: float,
        *,
        labels: str = "",
        diagnosis: str = "",
        severity: float = 0.0,
        tremor_pct: float = 0.0,
    ) -> None:
        if not labels and rng.random() < _EARLY_CONTROL_PROBABILITY:
            recording_date = date(1997, 11, 1) + _to_timedelta(rng.uniform(0, 1))
        else:
            recording_date = date(1998, 3, 1) + _to_timedelta(rng.uniform(0, 6))
        sessions.append(
            SyntheticSession(
                session_id=FIRST_SESSION_ID + len(sessions),
                speaker_id=FIRST_SPEAKER_ID + len(sessions),
                sex=sex,
                birth_date=recording_date - _to_timedelta(age),
                recording_date=recording_date,
                labels=labels,
                diagnosis=diagnosis,
                voice=draw_voice(sex=sex, severity=severity, tremor_pct=tremor_pct, rng=rng),
            )
        )

    for sex in _YOUNG_CONTROL_SEXES:
        add_speaker(sex, rng.uniform(19, 28))
    older_ages: dict[str, list[float]] = {"w": [], "m": []}
    for sex in _OLDER_CONTROL_SEXES:
        older_ages[sex].append(rng.uniform(32, 62))
        add_speaker(sex, older_ages[sex][-1])

    for disorder in _DISORDERS:
        # Each matchable patient gets the age of a distinct control, so pairs exist for any seed.
        unpaired_ages = {sex: rng.permutation(ages).tolist() for sex, ages in older_ages.items()}
        patients = []
        for sex in disorder.matchable_sexes:
            patients.append((sex, unpaired_ages[sex].pop() + rng.uniform(-1, 2)))
        for sex in disorder.elderly_sexes:
            patients.append((sex, rng.uniform(58, 80)))
        for index, (sex, age) in enumerate(patients):
            add_speaker(
                sex,
                age,
                labels=disorder.label,
                diagnosis=disorder.diagnoses[index % len(disorder.diagnoses)],
                severity=disorder.severity,
                tremor_pct=disorder.tremor_pct,
            )
    for labels, sex, age, severity in _OTHER_SPEAKERS:
        add_speaker(sex, age + 0.5, labels=labels, severity=severity)

    for first_session_id in _REPEATED_SESSIONS:
        sessions.append(_draw_next_session(sessions, first_session_id, rng))
    visit = _draw_next_session(sessions, _LATER_PATIENT_SESSION, rng)
    hoarse_voice = replace(visit.voice, roughness=visit.voice.roughness + 2.0)
    sessions.append(replace(visit, labels="Stimmlippenpolyp", voice=hoarse_voice))
    add_speaker("m", 24)  # the session that is missing from summary.csv
    return sessions


def _draw_next_session(
    sessions: list[SyntheticSession], first_session_id: int, rng: np.random.Generator
) -> SyntheticSession:
    """Return a later session of the speaker of session `first_session_id`, with the same voice."""
    speaker_id = sessions[first_session_id - FIRST_SESSION_ID].speaker_id
    latest_session = next(
        session for session in reversed(sessions) if session.speaker_id == speaker_id
    )
    return replace(
        latest_session,
        session_id=FIRST_SESSION_ID + len(sessions),
        recording_date=latest_session.recording_date + _to_timedelta(rng.uniform(0.2, 0.9)),
    )


def _to_timedelta(years: float) -> timedelta:
    return timedelta(days=round(years * _DAYS_PER_YEAR))
