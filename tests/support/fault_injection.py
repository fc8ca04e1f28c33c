"""Inject faults into copies of real recordings, to evaluate `check` and the review queue."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile

import svdcurate
from svdcurate.io.tables.parquet import read_table
from svdcurate.workspace.paths import Workspace

REVIEW_FAULT_KINDS = ("swap", "wrong vowel", "wrong sex", "clipping", "noise", "speech")
_FAULTS_PER_KIND = 5

# Each function accepts the samples and a random generator, and returns the faulty samples.
SIGNAL_FAULTS = {
    "hard clipping": lambda samples, rng: np.clip(samples, *np.quantile(samples, [0.05, 0.95])),
    "noise at 0 dB": lambda samples, rng: (
        (samples + rng.normal(0, samples.std(), len(samples))) / 3
    ),
    "silence": lambda samples, rng: 0 * samples,
    "a 50 ms clip": lambda samples, rng: samples[:2500],
}


class InjectedFault(NamedTuple):
    """The kind and the location of an injected fault."""

    kind: str
    session_id: int
    utterance: str | None  # None for a fault of the entire session


def write_faulty_copies(fault, paths, output_directory):
    """Apply the function `fault` to each audio file in `paths`, and write the result as WAV."""
    rng = np.random.default_rng(0)
    output_directory.mkdir(exist_ok=True)
    for path in paths:
        samples, sample_rate = soundfile.read(path)
        output_path = output_directory / f"{path.stem.removesuffix('-egg')}.wav"
        soundfile.write(output_path, fault(samples, rng), sample_rate)


def split_by_speaker(sample_directory, reference_directory, held_out_directory):
    """Link every fifth speaker's files into `held_out_directory`, and the rest into the other."""
    sessions = pd.read_csv(sample_directory / "summary.csv", index_col="AufnahmeID")
    reference_directory.mkdir()
    held_out_directory.mkdir()
    for path in (sample_directory / "audio").iterdir():
        session_id = int(path.name.split("-")[0])
        is_held_out = sessions.loc[session_id, "SprecherID"] % 5 == 0
        directory = held_out_directory if is_held_out else reference_directory
        (directory / path.name).symlink_to(path.resolve())


def inject_review_faults(sample_directory, output_directory, *, held_out, seed):
    """Link the SVD sample into `output_directory`, inject 30 faults, and return them.

    No speaker gets more than one fault. The review queue was tuned on faults in speakers with even
    ids; `held_out` selects those with odd ids instead.
    """
    rng = np.random.default_rng(seed)
    metadata = pd.read_csv(sample_directory / "summary.csv", dtype=str)
    speaker_by_session = metadata.set_index("AufnahmeID")["SprecherID"]
    output_directory.mkdir(parents=True)
    for path in (sample_directory / "audio").iterdir():
        (output_directory / path.name).symlink_to(path.resolve())
    candidates = _list_candidates(output_directory, speaker_by_session, held_out=held_out)

    faults = []
    used_speaker_ids = set()
    for kind in REVIEW_FAULT_KINDS:
        fault_count = 0
        for session_id, utterance in rng.permutation(candidates).tolist():
            if fault_count == _FAULTS_PER_KIND:
                break
            speaker_id = speaker_by_session[session_id]
            if speaker_id in used_speaker_ids:
                continue
            if kind == "wrong sex":
                _invert_sex(metadata, speaker_id)
                utterance = None
            elif kind in ("clipping", "noise"):
                _degrade_audio(kind, output_directory / f"{session_id}-{utterance}.flac", rng)
            elif not _try_replace_audio(kind, output_directory, session_id, utterance, rng):
                continue
            used_speaker_ids.add(speaker_id)
            faults.append(InjectedFault(kind, int(session_id), utterance))
            fault_count += 1
    metadata.to_csv(output_directory / "summary.csv", index=False)
    return faults


def _list_candidates(directory, speaker_by_session, *, held_out):
    """Return the session id and the utterance of each recording that can receive a fault."""
    candidates = []
    for stem in sorted(path.stem for path in directory.iterdir()):
        if stem.endswith("-egg"):
            continue
        session_id, utterance = stem.split("-")
        is_held_out = int(speaker_by_session[session_id]) % 2 == 1
        if is_held_out == held_out and utterance != "iau":
            candidates.append((session_id, utterance))
    return candidates


def _invert_sex(metadata, speaker_id):
    is_speaker = metadata["SprecherID"] == speaker_id
    metadata.loc[is_speaker, "Geschlecht"] = metadata["Geschlecht"].map({"m": "w", "w": "m"})


def _degrade_audio(kind, path, rng):
    """Replace the link at `path` with a clipped or noisy copy of its target."""
    samples, sample_rate = soundfile.read(path)
    if kind == "clipping":
        peak = rng.uniform(1.5, 4)
        samples = np.clip(samples * peak / np.abs(samples).max(), -1, 1)
    else:
        snr_db = rng.uniform(0, 15)
        samples = samples + rng.normal(0, samples.std() / 10 ** (snr_db / 20), len(samples))
        samples = samples / max(1, np.abs(samples).max())
    path.unlink()
    soundfile.write(path, samples, sample_rate)


def _try_replace_audio(kind, directory, session_id, utterance, rng):
    """Replace a recording with another file of its session, and return whether one exists."""
    path = directory / f"{session_id}-{utterance}.flac"
    other_vowel = rng.choice([vowel for vowel in "aiu" if vowel != utterance[0]])
    replacement_by_kind = {
        "swap": f"{utterance}-egg",
        "wrong vowel": other_vowel + utterance[1:],
        "speech": "phrase",
    }
    replacement_path = directory / f"{session_id}-{replacement_by_kind[kind]}.flac"
    if not replacement_path.exists() or replacement_path == path:
        return False
    # Move the file, because duplicate detection would find a copy.
    original_target = path.readlink()
    replacement_path.replace(path)
    if kind == "swap":
        replacement_path.symlink_to(original_target)
    return True


def check_faults_ranked_early(root, faults):
    """Return whether the review queue ranks each of `faults` in the top tenth of all recordings."""
    with svdcurate.review(root, browser=False) as review:
        queue = review.queue
    recording_count = len(read_table(Workspace(root).recordings_file))
    top_rows = queue.head(recording_count // 10)
    locations = set(zip(top_rows["session_id"], top_rows["utterance"], strict=True))
    locations |= {(session_id, None) for session_id in top_rows["session_id"]}
    return [(fault.session_id, fault.utterance) in locations for fault in faults]
