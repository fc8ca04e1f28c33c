"""Assignment of each speaker to one subset of the entire corpus: train, val or test.

The subset does not depend on the cohort, and released assignments are preserved. If one person
turns out to be in several subsets, test takes precedence over val, and val over train.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svdcurate.corpora.visits import sort_sessions
from svdcurate.splits.released_assignment import SUBSETS, SplitAssignment, get_recording_key
from svdcurate.splits.summary_types import SubsetsSummary
from svdcurate.workspace.params import SplitFractions

# A smaller stratum could not cover every subset, so rarer diagnoses share one stratum.
_MIN_STRATUM_SIZE = 7
# The jitter makes the assignment depend on the seed, and not only on the order of birth dates.
_AGE_JITTER_YEARS = 1.0
_UNASSIGNED = -1


@dataclass(frozen=True)
class SpeakerSubsets:
    """The subset of each speaker, and a summary of how they were assigned."""

    table: pd.DataFrame  # columns speaker_id and split
    summary: SubsetsSummary


def assign_subsets(
    sessions: pd.DataFrame,
    recorded_session_ids: pd.Series,
    recordings: pd.DataFrame,
    released_assignments: Sequence[SplitAssignment],
    fractions: SplitFractions,
    seed: int,
) -> SpeakerSubsets:
    """Assign each speaker of the curated `recordings` to a subset.

    `sessions` is the full metadata, and `recorded_session_ids` are the sessions that have any
    file. The random draw depends only on those two, so excluding a recording moves no speaker.
    `released_assignments` are ordered from the oldest release to the newest.
    """
    person_ids = find_person_ids(sessions["speaker_id"], recordings)
    released_subsets = find_released_subsets(released_assignments, sessions, recordings)
    released_subsets["rank"] = released_subsets["split"].map(SUBSETS.index)
    fixed_ranks = released_subsets.groupby(released_subsets["speaker_id"].map(person_ids))[
        "rank"
    ].max()
    first_sessions = _select_first_sessions(sessions, recorded_session_ids, person_ids)
    subset_by_person = draw_subsets(first_sessions, fractions, seed, fixed_ranks)

    speaker_ids = pd.Index(recordings["speaker_id"].unique(), name="speaker_id").sort_values()
    speaker_person_ids = speaker_ids.map(person_ids)
    subsets = pd.Series(speaker_person_ids.map(subset_by_person), speaker_ids, name="split")
    new_subsets = subsets.loc[_find_moved_speakers(released_subsets, subsets)]
    fixed_count = int(speaker_person_ids.isin(fixed_ranks.index).sum())
    summary: SubsetsSummary = {
        "speakers": {subset: int((subsets == subset).sum()) for subset in SUBSETS},
        "earlier": list(dict.fromkeys(assignment.version for assignment in released_assignments)),
        "kept": fixed_count - len(new_subsets),
        "moved": {subset: int((new_subsets == subset).sum()) for subset in SUBSETS[1:]},
        "drawn": len(speaker_ids) - fixed_count,
        "seed": seed,
    }
    return SpeakerSubsets(subsets.reset_index(), summary)


def find_released_subsets(
    released_assignments: Sequence[SplitAssignment],
    sessions: pd.DataFrame,
    recordings: pd.DataFrame,
) -> pd.DataFrame:
    """Return the subsets that `released_assignments` specify for the current speakers.

    A released row applies to a speaker who has its speaker id, its session id, or a recording with
    the same samples. The result has the columns `release_index` (into `released_assignments`),
    `speaker_id` and `split`.
    """
    released_rows = pd.DataFrame(
        [
            (release_index, *row)
            for release_index, assignment in enumerate(released_assignments)
            for row in assignment.rows
        ],
        columns=["release_index", "session_id", "released_speaker_id", "split", "recording_key"],
    )
    released_rows = released_rows.astype(
        {"session_id": object, "released_speaker_id": object, "recording_key": object}
    )
    session_speakers = sessions[["session_id", "speaker_id"]].drop_duplicates().astype(object)
    recording_keys = recordings["audio_hash"].map(get_recording_key)
    recording_speakers = recordings[["speaker_id"]].assign(recording_key=recording_keys)
    matched_tables = [
        released_rows.merge(session_speakers, on="session_id"),
        released_rows.merge(session_speakers, left_on="released_speaker_id", right_on="speaker_id"),
        released_rows.explode("recording_key").merge(
            recording_speakers.astype(object), on="recording_key"
        ),
    ]
    matches = pd.concat(table[["release_index", "speaker_id", "split"]] for table in matched_tables)
    return matches.drop_duplicates(ignore_index=True)


def draw_subsets(
    speakers: pd.DataFrame,
    fractions: SplitFractions,
    seed: int,
    fixed_ranks: pd.Series | None = None,
) -> pd.Series:
    """Draw a subset for each of `speakers`, and return them indexed by speaker id.

    Speakers in `fixed_ranks`, which contains indices into SUBSETS, keep their subset. Within each
    stratum of sex and diagnosis, the others are assigned in order of decreasing age, each to the
    subset that is furthest below its fraction. All subsets therefore get the same distribution of
    ages, and matching within a subset drops few speakers.
    """
    speakers = speakers.sort_values("speaker_id").fillna({"sex": "", "age": 0})
    rng = np.random.default_rng(seed)
    diagnoses = speakers["pathologies"].mask(speakers["healthy"].astype(bool), "")
    stratum_sizes = diagnoses.groupby([speakers["sex"], diagnoses]).transform("size")
    strata = speakers[["sex", "healthy"]].assign(
        diagnosis=diagnoses.where(stratum_sizes >= _MIN_STRATUM_SIZE, "")
    )
    ages = speakers["age"].to_numpy("float64") + _AGE_JITTER_YEARS * rng.random(len(speakers))
    if fixed_ranks is None:
        ranks = np.full(len(speakers), _UNASSIGNED, "int64")
    else:
        nullable_ranks = speakers["speaker_id"].map(fixed_ranks).astype("float64")
        ranks = nullable_ranks.fillna(_UNASSIGNED).to_numpy("int64", copy=True)
    target_fractions = np.array([getattr(fractions, subset) for subset in SUBSETS])
    for _, row_indices in sorted(strata.groupby(list(strata)).indices.items()):
        deficits = rng.random(len(SUBSETS)) / 2
        for row_index in row_indices[np.argsort(-ages[row_indices], kind="stable")]:
            deficits += target_fractions
            if ranks[row_index] == _UNASSIGNED:
                ranks[row_index] = deficits.argmax()
            deficits[ranks[row_index]] -= 1
    return pd.Series(np.array(SUBSETS)[ranks], speakers["speaker_id"].to_numpy())


def find_person_ids(speaker_ids: pd.Series, recordings: pd.DataFrame) -> pd.Series:
    """Map each speaker id to the smallest id that is connected to it by identical recordings."""
    unique_ids = speaker_ids.drop_duplicates().to_numpy()
    person_ids = pd.Series(unique_ids, unique_ids)
    duplicates = recordings[recordings["audio_hash"].duplicated(keep=False)]
    while True:
        current_ids = duplicates["speaker_id"].map(person_ids)
        recording_min_ids = current_ids.groupby(duplicates["audio_hash"]).transform("min")
        min_ids = recording_min_ids.groupby(duplicates["speaker_id"]).min()
        if (person_ids.loc[min_ids.index].to_numpy() == min_ids.to_numpy()).all():
            return person_ids
        person_ids.loc[min_ids.index] = min_ids.to_numpy()


def _select_first_sessions(
    sessions: pd.DataFrame, recorded_session_ids: pd.Series, person_ids: pd.Series
) -> pd.DataFrame:
    """Return each person's first recorded session, with the person's id as `speaker_id`.

    `healthy` is true only if none of the person's sessions is pathological.
    """
    merged_sessions = sessions.assign(speaker_id=sessions["speaker_id"].map(person_ids))
    is_healthy = merged_sessions["healthy"].fillna(True)
    merged_sessions["healthy"] = is_healthy.groupby(merged_sessions["speaker_id"]).transform("all")
    merged_sessions = merged_sessions[merged_sessions["session_id"].isin(recorded_session_ids)]
    # `session_index` orders one speaker's sessions. The date orders those of merged speakers.
    first_per_speaker = sort_sessions(sessions.loc[merged_sessions.index]).drop_duplicates(
        "speaker_id"
    )
    merged_sessions = merged_sessions.loc[first_per_speaker.index]
    return merged_sessions.sort_values(["recording_date", "session_id"]).drop_duplicates(
        "speaker_id"
    )


def _find_moved_speakers(released: pd.DataFrame, subsets: pd.Series) -> pd.Index:
    """Return the ids whose entry in `subsets` differs from that in their latest release."""
    released = released[released["speaker_id"].isin(subsets.index)]
    latest_indices = released.groupby("speaker_id")["release_index"].transform("max")
    latest_rows = released[released["release_index"] == latest_indices]
    has_moved = latest_rows["split"] != latest_rows["speaker_id"].map(subsets)
    return pd.Index(latest_rows.loc[has_moved, "speaker_id"].unique())
