"""The utterance codes that all corpora share.

An utterance is a vowel with its pitch, as in a_n; `phrase` for connected speech; or `iau` for an
uncut recording of several vowels.
"""

import re

VOWELS = ("a", "e", "i", "o", "u")
CORNER_VOWELS = ("a", "i", "u")  # the vowels that can be identified from the audio
PITCHES = {"l": "low", "n": "normal", "h": "high", "lhl": "low-high-low"}
PHRASE = "phrase"
UNCUT = "iau"
DEFAULT_UTTERANCE = "a_n"
VOWEL_BY_UTTERANCE = {f"{vowel}_{code}": vowel for vowel in VOWELS for code in PITCHES}
PITCH_BY_UTTERANCE = {
    f"{vowel}_{code}": pitch for vowel in VOWELS for code, pitch in PITCHES.items()
}
UTTERANCES = (*VOWEL_BY_UTTERANCE, PHRASE, UNCUT)
VOWEL_NAMES = {name: name for name in (*VOWELS, PHRASE, UNCUT)}
PITCH_NAMES = {name: name for name in PITCHES.values()} | PITCHES
_NAME_PATTERN = re.compile(r"(?<![^\W\d_])(?:([aiu])[-_ ](lhl|[lnh])|(phrase|iau))(?![^\W\d_])")


def find_named_utterance(file_name: str) -> tuple[str, int] | None:
    """Return the utterance in `file_name`, as in 107-a_n.wav, and the index at which it starts.

    Return None unless `file_name` has exactly one.
    """
    matches = list(_NAME_PATTERN.finditer(file_name.lower()))
    if len(matches) != 1:
        return None
    [match] = matches
    return match[3] or f"{match[1]}_{match[2]}", match.start()
