"""Parsing of task names, in a table's cells and in file names.

A task is an utterance code, UNSPECIFIED_VOWEL or OTHER_TASK.
"""

import logging
import re
from typing import NamedTuple

lazy import pandas as pd

from svdcurate.corpora.base import CorpusSource
from svdcurate.io.audio.archive import AUDIO_SUFFIXES
from svdcurate.io.console import format_list, pluralize
from svdcurate.reasons import ExclusionReason, format_reason
from svdcurate.utterances import (
    DEFAULT_UTTERANCE,
    PHRASE,
    PITCH_NAMES,
    PITCHES,
    UNCUT,
    VOWELS,
)
lazy from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

UNSPECIFIED_VOWEL = "vowel"  # a sustained vowel whose name does not say which
OTHER_TASK = "other"  # neither a sustained vowel nor connected speech
_TASK_HINT = f"Specify a vowel ({', '.join(VOWELS)}), with its pitch as in a_h, or phrase"
OTHER_TASK_REASON = format_reason(
    ExclusionReason.OTHER_TASK, "its task is not a known name of a sustained vowel or of speech"
)

# Alternations of words. Between two words, a separator is optional.
_SPEECH_WORDS = (
    "phrases?|sentences?|(?:connected |running |continuous |free |spontaneous |read )?speech|"
    "reading|(?:rainbow |caterpillar |grandfather )?passage|text|satz|lesetext|sprache|rainbow|"
    "caterpillar|north wind|nordwind|monologue|conversation|picture description|story recall"
).replace(" ", "[-_ ]?")
_OTHER_WORDS = (
    "ddk|diadochokine[a-z]+|pataka|coughs?|coughing|breaths?|breathing|respiration|glides?|"
    "glissando|siren|loudness|mpt|maximum phonation(?: time)?|calibration|silence"
).replace(" ", "[-_ ]?")
_VOWEL_WORDS = "sustained|prolonged|phonation|vowels?|vokale?"
# These name speech in a task's name, but may be anything in a file name.
_SPEECH_TASK_PATTERN = re.compile(
    rf"{_SPEECH_WORDS}|grandfather|story|spontaneous|counting|\b(?:read|cs)\b"
)
_OTHER_TASK_PATTERN = re.compile(_OTHER_WORDS)
_FILLER_PATTERN = re.compile(
    rf"{_VOWEL_WORDS}|sustain|sust|gehaltene?r?|pitch|comfortable|habitual|cape ?v|"
    r"\b(?:task|sv|long|held|vocal|take|run|trial)(?![a-z])|\b(?:v ?)?\d+|\d+|"
    "\N{MODIFIER LETTER TRIANGULAR COLON}"
)
_WORD_BOUNDARY_PATTERN = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PITCH_CODE_BY_NAME = {name: code for code, name in PITCHES.items()}
_VOWEL_LETTERS = "".join(VOWELS)
_PITCH_WORDS = "|".join(sorted(PITCH_NAMES, key=len, reverse=True))


def _compile_token(pattern: str, flags: int = re.IGNORECASE) -> re.Pattern[str]:
    """Compile `pattern` to match between separators, with an optional repetition number."""
    return re.compile(rf"(?<![^\W_])(?:{pattern})\d?(?![^\W_])", flags)


def _compile_word(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match between separators or digits."""
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?:\d(?!\d))?(?![^\W\d_])", re.IGNORECASE)


_PITCH_SUFFIX = rf"(?:[-_ ](?P<pitch>(?i:{_PITCH_WORDS})))"
_VOWEL_PREFIX = rf"(?:(?:{_VOWEL_WORDS})[-_ ]?)+"
_LETTER = rf"(?P<vowel>[{_VOWEL_LETTERS}])"
_CAPITAL = rf"(?P<vowel>[{_VOWEL_LETTERS.upper()}])"
# A single capital may also be a person's initial, or begin an id.
_CAPITAL_PATTERN = _compile_token(rf"{_CAPITAL}{_PITCH_SUFFIX}?", re.NOFLAG)
# The first pattern that matches a file name gives its task; for None, the matched vowel gives it.
_FILE_NAME_PATTERNS = (
    (None, _compile_word(rf"(?:{_VOWEL_PREFIX})?{_LETTER}{_PITCH_SUFFIX}")),
    (OTHER_TASK, _compile_word(_OTHER_WORDS)),
    (PHRASE, _compile_word(_SPEECH_WORDS)),
    (UNCUT, _compile_word(f"{UNCUT}|uncut")),
    (None, _compile_word(rf"{_VOWEL_PREFIX}{_LETTER}")),
    (None, _compile_token(_LETTER, re.NOFLAG)),
    (None, re.compile(rf"(?<![^\W_])V{_CAPITAL}\d(?!\d)")),
    (None, re.compile(rf"(?<=\d){_LETTER}\d$")),
    (PHRASE, _compile_token("cs")),  # `cs` and `sv` are the names in the indices' Praat scripts
    (None, _CAPITAL_PATTERN),
    (DEFAULT_UTTERANCE, _compile_token(rf"(?:{_VOWEL_PREFIX})?(?:ah|aaa+)")),
    (None, _compile_token("(?P<vowel>u)uu+")),
    (UNSPECIFIED_VOWEL, _compile_token(rf"(?:{_VOWEL_PREFIX})?(?:{_VOWEL_WORDS})|sv")),
)
_DIRECTORY_PATTERN = r"([^/\\]+)[/\\][^/\\]+$"
_ENTITY_PATTERN = re.compile(r"(?:^|_)([a-z]+)-([^_]+)")
_NON_TASK_ENTITIES = frozenset({"sub", "ses", "task", "run"})
_NON_VOWEL_TASKS = frozenset({OTHER_TASK, PHRASE, UNCUT, UNSPECIFIED_VOWEL})
_NAME_SEPARATORS = "-_ ."


class FileTask(NamedTuple):
    """The task in a file name, and the rest of the name, which identifies the session."""

    task: str | None  # None if it is absent or ambiguous
    session_name: str


def parse_task_name(name: str) -> str:
    """Return the task that `name` gives, as in a_n, "/a/ high", vowelA or Rainbow-Passage."""
    words = _WORD_BOUNDARY_PATTERN.sub(" ", name).casefold().strip()
    words = words.replace("\N{LATIN SMALL LETTER ALPHA}", "a")
    if _OTHER_TASK_PATTERN.search(words):
        return OTHER_TASK
    if _SPEECH_TASK_PATTERN.search(words):
        return PHRASE
    if not re.search(r"[^\W\d]", words):
        return OTHER_TASK
    # "ah" is the vowel /a/, whereas "a h" is /a/ at high pitch.
    words = re.sub(r"\b(?:a+h+|aa+)\b", "a", _FILLER_PATTERN.sub(" ", words))
    return _TASK_BY_KEY.get(words.replace(" ", ""), OTHER_TASK)


def parse_entities(path: str) -> dict[str, str]:
    """Return the BIDS entities in the file name of `path`: {"sub": "01"} for sub-01_audio.wav."""
    return dict(_ENTITY_PATTERN.findall(_get_stem(path)))


def parse_file_task(path: str, *, allow_capitals: bool = True) -> FileTask:
    """Return the task in the file name of `path`.

    With `allow_capitals`, a single capital, as in HC_A1_0081.wav, is a vowel.
    """
    stem = _get_stem(path)
    entities = parse_entities(path)
    if "task" not in entities:
        return _search_stem(stem, allow_capitals)
    task = parse_task_name(entities["task"])
    if task == UNSPECIFIED_VOWEL:
        labels = [label for key, label in entities.items() if key not in _NON_TASK_ENTITIES]
        labels += [part for part in stem.split("_") if "-" not in part]
        named_tasks = {parse_task_name(label) for label in labels} - _NON_VOWEL_TASKS
        task = named_tasks.pop() if len(named_tasks) == 1 else task
    if "sub" in entities:
        session_parts = [f"{key}-{entities[key]}" for key in ("sub", "ses") if key in entities]
        return FileTask(task, "_".join(session_parts))
    return FileTask(task, re.sub("(?:^|_)task-[^_]+", "", stem).strip(_NAME_SEPARATORS))


def read_utterances(table: UserTable) -> pd.DataFrame:
    """Return each row's task, from the column `utterance` or `vowel`, or else from its path.

    The result has three columns. `utterance` is null for OTHER_TASK, and `task_fault` then has the
    reason. `assumed` is true if neither names the utterance: it is then DEFAULT_UTTERANCE until
    the audio is examined.
    """
    cells = table.cells.reindex(columns=["file", "utterance", "speaker_id"]).astype("str")
    names = cells["utterance"]
    tasks = _parse_task_names(names)
    is_unspecified = tasks.isna() | (tasks == UNSPECIFIED_VOWEL)
    file_tasks = _read_file_tasks(cells[is_unspecified]).reindex(cells.index)
    # A row that declares a vowel takes only a vowel from its file name.
    is_contradicted = tasks.notna() & file_tasks.isin([PHRASE, OTHER_TASK])
    tasks = tasks.mask(is_unspecified & file_tasks.notna() & ~is_contradicted, file_tasks)
    tasks = _apply_vowel_column(table, tasks, is_unspecified)
    directories = cells["file"].where(tasks == UNSPECIFIED_VOWEL).str.extract(_DIRECTORY_PATTERN)[0]
    tasks = _parse_vowel_names(directories.where(directories != cells["speaker_id"])).fillna(tasks)
    is_assumed = tasks.isna() | (tasks == UNSPECIFIED_VOWEL)
    is_other = tasks == OTHER_TASK

    if assumed_count := int((is_assumed & cells["file"].notna()).sum()):
        logger.warning(
            f"{table.name}: neither the task nor the file name gives the utterance of "
            f"{pluralize(assumed_count, 'recording')}. It is identified from the audio, "
            "as /a/, /i/, /u/ or speech. To override this, fill in the column `utterance`."
        )
    if is_other.any():
        other_names = names.fillna(cells["file"])[is_other].unique()
        logger.warning(
            f"{table.name}: excluding {pluralize(int(is_other.sum()), 'recording')} whose task is "
            f"neither a sustained vowel nor speech: {format_list(list(other_names))}. "
            f"{_TASK_HINT}, in the column `utterance` to include one."
        )
    return pd.DataFrame(
        {
            "utterance": tasks.mask(is_assumed, DEFAULT_UTTERANCE).mask(is_other),
            "assumed": is_assumed,
            "task_fault": pd.Series(OTHER_TASK_REASON, cells.index, dtype="str").where(is_other),
        }
    )


def identify_assumed_utterances(rows: pd.DataFrame, source: CorpusSource) -> pd.DataFrame:
    """Replace each `assumed` utterance in `rows` with the one that the audio of `file` gives.

    A row stays `assumed` if it has a `fault`, or if its file has several tasks or is unreadable.
    """
    files = rows.loc[rows["assumed"] & rows["fault"].isna(), "file"]
    if files.empty:
        return rows
    utterance_by_file = source.identify_utterances(files.unique().tolist())
    utterances = files.map(utterance_by_file).astype("str").reindex(rows.index)
    return rows.assign(
        utterance=utterances.fillna(rows["utterance"]), assumed=rows["assumed"] & utterances.isna()
    )


def _parse_task_names(names: pd.Series) -> pd.Series:
    """Apply `parse_task_name` once to each distinct value of `names`."""
    task_by_name = {name: parse_task_name(name) for name in names.dropna().unique()}
    return names.map(task_by_name).astype("str")


def _parse_vowel_names(names: pd.Series) -> pd.Series:
    """Return the utterance for each of `names` that gives a specific vowel, and else null."""
    tasks = _parse_task_names(names)
    return tasks.mask(tasks.isin(list(_NON_VOWEL_TASKS)))


def _apply_vowel_column(table: UserTable, tasks: pd.Series, is_unspecified: pd.Series) -> pd.Series:
    """Replace `tasks`, where `is_unspecified`, with the extra columns `vowel` and `pitch`.

    A task of the same vowel keeps its pitch, unless the column `pitch` has one.
    """
    names = table.find_extra_column({"vowel": ()})
    if names is None:
        return tasks
    names = names.reindex(tasks.index).where(is_unspecified)
    vowels = _parse_vowel_names(names)
    tasks = tasks.mask(vowels.notna() & (vowels.str[:2] != tasks.str[:2]), vowels)
    pitches = table.find_extra_column({"pitch": ()})
    if pitches is None:
        return tasks
    return _parse_vowel_names(names + " " + pitches.reindex(tasks.index)).fillna(tasks)


def _read_file_tasks(cells: pd.DataFrame) -> pd.Series:
    """Return the task in each row's file name, outside of the speaker's id.

    A single capital is a vowel if the row declares a vowel, or if it varies within a speaker, which
    an initial does not.
    """
    certain_tasks = []
    possible_tasks = []
    for file, speaker_id in zip(cells["file"].fillna(""), cells["speaker_id"], strict=True):
        name = _remove_speaker_id(file, speaker_id) if pd.notna(speaker_id) else file
        task = parse_file_task(name, allow_capitals=False).task
        certain_tasks.append(task)
        possible_tasks.append(
            parse_file_task(name).task if task in (None, UNSPECIFIED_VOWEL) else task
        )
    certain = pd.Series(certain_tasks, cells.index, dtype="str")
    possible = pd.Series(possible_tasks, cells.index, dtype="str")
    capitals = possible.where(possible != certain)
    do_capitals_vary = (capitals.groupby(cells["speaker_id"]).nunique() > 1).any()
    is_vowel = cells["utterance"].notna() | (certain == UNSPECIFIED_VOWEL)
    return possible.where(is_vowel | do_capitals_vary, certain)


def _remove_speaker_id(path: str, speaker_id: str) -> str:
    """Return the stem of `path` without `speaker_id`, which may resemble a vowel, as A1 does."""
    stem = _get_stem(path)
    before, match, after = stem.partition(speaker_id)
    is_token = not (before[-1:].isalnum() or after[:1].isalnum())
    return before + after if match and is_token else stem


def _search_stem(stem: str, allow_capitals: bool) -> FileTask:
    """Return the task of the first of _FILE_NAME_PATTERNS that matches `stem`."""
    for fixed_task, pattern in _FILE_NAME_PATTERNS:
        if pattern is _CAPITAL_PATTERN and not allow_capitals:
            continue
        matches = list(pattern.finditer(stem))
        tasks = {fixed_task or _build_utterance(match) for match in matches}
        if len(tasks) > 1:
            break
        if tasks:
            match = matches[-1]
            rest = stem[: match.start()].rstrip(_NAME_SEPARATORS) + stem[match.end() :]
            return FileTask(tasks.pop(), rest.strip(_NAME_SEPARATORS))
    return FileTask(None, stem.strip(_NAME_SEPARATORS))


def _build_utterance(match: re.Match[str]) -> str:
    """Return the utterance for the groups `vowel` and `pitch`. The pitch defaults to normal."""
    pitch = match.groupdict().get("pitch") or "n"
    return f"{match['vowel'].lower()}_{_PITCH_CODE_BY_NAME[PITCH_NAMES[pitch.lower()]]}"


def _get_stem(path: str) -> str:
    """Return the file name of `path` without an audio suffix."""
    name = path.replace("\\", "/").rpartition("/")[2]
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix.lower() in AUDIO_SUFFIXES else name


def _build_task_lookup() -> dict[str, str]:
    """Return the task for each spelling, in lower case and without separators or filler words."""
    tasks = {"": UNSPECIFIED_VOWEL, "normal": UNSPECIFIED_VOWEL, UNCUT: UNCUT, "uncut": UNCUT}
    tasks |= {"aiu": UNCUT, "iii": "i_n", "uuu": "u_n"}
    # In English these are /i/ and /u/, and in other languages /e/ and /o/.
    tasks |= dict.fromkeys(["ee", "eee", "oo", "ooo"], UNSPECIFIED_VOWEL)
    for vowel in VOWELS:
        tasks[vowel] = f"{vowel}_n"
        for code, pitch in PITCHES.items():
            pitch_key = pitch.replace("-", "")
            spellings = (vowel + code, vowel + pitch_key, pitch_key + vowel)
            tasks |= dict.fromkeys(spellings, f"{vowel}_{code}")
    return tasks


_TASK_BY_KEY = _build_task_lookup()
