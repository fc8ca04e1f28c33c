"""The public function `predict`, which scores new recordings with a released model."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svdcurate.analysis.check.inputs import get_top_candidates
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.metadata_columns import add_study_columns
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.check.verdicts import (
    NAMED_EGG_REASON,
    CheckResult,
    get_new_egg_file_mask,
    run_check,
)
from svdcurate.analysis.scoring.cohort import ReleasedCohort, select_default_cohort
from svdcurate.analysis.scoring.prediction_notes import build_notes
from svdcurate.corpora.file_names import parse_file_name
from svdcurate.corpora.session_names import SESSION_COLUMNS, read_session_names
from svdcurate.errors import wrap_os_errors
from svdcurate.features.batch import WorkerConfig, measure_entries
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.features.registry import (
    find_groups_with_columns,
    get_pipeline_groups,
)
from svdcurate.features.table import build_frame_table
from svdcurate.io.audio.discovery import StrPath, StrPaths
from svdcurate.io.console import pluralize
from svdcurate.io.tables.user_table import UserTable
from svdcurate.models.registry import get_declaration
from svdcurate.models.stored_model import Model
from svdcurate.releases.release import Release
from svdcurate.utterances import PHRASE, PITCHES, UNCUT

logger = logging.getLogger(__name__)

_PITCH_CODES = {name: code for code, name in PITCHES.items()}
_INTERVAL_COLUMNS = ["steady_start_s", "steady_end_s"]


@wrap_os_errors()
def predict(
    source: StrPaths,
    *,
    release: StrPath,
    cohort: str | None = None,
    model: str = "reference",
    vowel: str | None = None,
    pitch: str | None = None,
    sex: str | None = None,
    metadata: StrPath | None = None,
    jobs: int = 0,
) -> pd.DataFrame:
    """Score new recordings, cut or uncut, with a released model.

    A score measures a recording's similarity to a class of the cohort, or estimates its rating. It
    is not a diagnosis.

    Parameters
    ----------
    source : str, path, or a list of them
        Audio files, directories, ZIP archives or feature tables.
    release : str or path
        A release's directory or ZIP archive, or its version in the current workspace.
    cohort : str, optional
        The cohort that the model was trained on. The default is "pathological", or the release's
        only cohort.
    model : str, default "reference"
        The name of a model in `release`.
    vowel, pitch, sex, metadata : optional
        As in `Dataset.check`. An unspecified vowel defaults to the detected vowel, and an
        unspecified pitch to normal.
    jobs : int, default 0
        The number of worker processes. 0 uses all cores.

    Returns
    -------
    pandas.DataFrame
        One row per file. For cases and controls, `score` is higher for a recording that is more
        similar to the cases, and `prediction` is 1 if it is above 0.5. For several classes,
        `prediction` is the name of the class with the highest `score_CLASS`. For a rating, `score`
        is on the rating's scale. The other columns are `file`; `notes`, on how the recording
        differs from the training data or why it has no score; `session_id`, `utterance`, `sex` and
        `flags`; and `steady_start_s` and `steady_end_s`, the scored interval in seconds.

    Raises
    ------
    SourceError
        If a path in `source` does not exist or contains no recordings.
    ReleaseError
        If the release is missing or corrupt.
    UsageError
        If the release has no such `cohort` or `model`.

    Examples
    --------
    >>> table = svdcurate.predict("new/", release="releases/1.0.0")
    >>> table.dropna(subset="score")["file"].tolist()
    ['new/p01-a_n.wav', 'new/p02-a_n.wav']
    """
    hints = MetadataHints(vowel, pitch, sex, None if metadata is None else Path(metadata))
    return predict_recordings(Release.open(str(release)), cohort, model, source, hints, jobs)


def predict_recordings(
    release: Release,
    cohort_name: str | None,
    model_name: str,
    source: StrPaths,
    hints: MetadataHints,
    jobs: int,
) -> pd.DataFrame:
    """Score `source` with a model of `release`. `predict` documents the parameters and result."""
    cohort = ReleasedCohort(release, cohort_name or select_default_cohort(release))
    model = cohort.load_model(model_name)
    reference = ReferenceDataset.from_release(release)
    reference = replace(reference, feature_groups=_select_feature_groups(model, reference))
    check_result = run_check(reference, source, hints, jobs=jobs)
    table = check_result.table.assign(
        utterance=_resolve_utterances(check_result.table),
        session_id=_resolve_session_ids(check_result.table),
    )

    skip_reasons = _get_recording_skip_reasons(table, model)
    # The model returns one score per `session_id`, so that column identifies the scored unit.
    if len(model.utterances) == 1 or model.estimator.scores_each_recording:
        unit_ids = table.index.to_series().astype("str")
    else:
        unit_ids = table["session_id"]
        session_skip_reasons = _get_session_skip_reasons(table[skip_reasons.isna()], model)
        skip_reasons = skip_reasons.fillna(session_skip_reasons)

    scores = pd.DataFrame(index=table.index, columns=model.task.score_columns, dtype="float64")
    rows = table.assign(session_id=unit_ids)[skip_reasons.isna()]
    if len(rows):
        frames = None
        if "frames" in get_declaration(model_name).inputs:
            # Frames are joined on `audio_hash`, which intervals of the same file share.
            rows = rows.assign(audio_hash=rows.index.astype("str"))
            frames = _compute_frames(rows, check_result, reference, jobs)
        unit_scores = pd.DataFrame(model.score(rows, frames))
        scores.loc[rows.index] = unit_scores.loc[rows["session_id"]].to_numpy()
    is_scored = scores.notna().all(axis=1)
    skip_reasons = skip_reasons.mask(
        ~is_scored & skip_reasons.isna(), "it lacks a value that the model needs"
    )

    notes = build_notes(table, cohort, model, check_result)
    logger.info(
        f"Scored {is_scored.sum():,} of {pluralize(len(table), 'recording')} with the model "
        f"{model_name} of the cohort {cohort.name}, {reference.name}. A score is an estimate "
        "from that cohort's speakers. It is not a diagnosis."
    )
    predictions = table[["file"]].join(_format_model_output(model, scores))
    predictions["notes"] = notes.mask(skip_reasons.notna(), "no score: " + skip_reasons)
    metadata_columns = ["session_id", "utterance", "sex", "flags", *_INTERVAL_COLUMNS]
    return predictions.join(table.reindex(columns=metadata_columns))


def _format_model_output(model: Model, scores: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `Model.score` and of `Model.predict`, each once."""
    predictions = pd.DataFrame(model.task.format_predictions(scores))
    predictions = predictions.rename(columns={"label": "prediction"})
    named_scores = pd.DataFrame(model.task.format_scores(scores))
    return named_scores.drop(columns=predictions.columns, errors="ignore").join(predictions)


def _select_feature_groups(model: Model, reference: ReferenceDataset) -> tuple[str, ...]:
    """Return the feature groups that `model` needs, and those that `run_check` needs."""
    model_groups = model.estimator.feature_groups or get_pipeline_groups()
    screened_groups = find_groups_with_columns(set(reference.screened_measures))
    return (*model_groups, *screened_groups, "voice", "cpps", "screen", "heard")


def _get_optional_column(table: pd.DataFrame, name: str) -> pd.Series:
    """Return the column `name` of `table`, or nulls if it has no such column."""
    return table.reindex(columns=[name])[name]


def _resolve_utterances(table: pd.DataFrame) -> pd.Series:
    """Return each row's utterance, by default with the detected vowel and at normal pitch."""
    detected_vowels = get_top_candidates(_get_optional_column(table, "heard_vowel").astype("str"))
    detected_vowels = detected_vowels.replace({"speech": PHRASE, "": None})
    declared_vowels = table["vowel"].astype("str").replace(UNCUT, None)
    vowels = declared_vowels.fillna(detected_vowels).astype("str")
    pitch_codes = table["pitch"].map(_PITCH_CODES).astype("str").fillna("n")
    return vowels.where(vowels == PHRASE, vowels + "_" + pitch_codes)


def _resolve_session_ids(table: pd.DataFrame) -> pd.Series:
    """Return each row's session id from the metadata, or else from its file name.

    A session is identified within its speaker, as `read_session_names` does.
    """
    parsed_ids = [parse_file_name(name).session_id for name in table["file"]]
    file_name_ids = pd.Series(parsed_ids, table.index, "Int64").astype("str")
    metadata = UserTable(pd.DataFrame(index=table.index), "The metadata", table)
    metadata = add_study_columns(metadata, *SESSION_COLUMNS)
    session_ids = _get_optional_column(metadata.cells, "session_id").astype("str")
    cells = metadata.cells.assign(session_id=session_ids.fillna(file_name_ids))
    return read_session_names(replace(metadata, cells=cells))


def _get_recording_skip_reasons(table: pd.DataFrame, model: Model) -> pd.Series:
    """Return why `model` cannot score each row, or NaN. Later checks overwrite earlier ones."""
    utterances = table["utterance"]
    reasons = pd.Series(index=table.index, dtype="str")
    if "sex" in model.needed_facts:
        reasons[table["sex"].isna()] = "this model needs the sex; give --sex or --metadata"
    if "frames" in get_declaration(model.name).inputs:
        has_no_audio = _get_optional_column(table, "audio_hash").isna()
        reasons[has_no_audio] = "this model needs the recording itself"
    reasons = reasons.mask(
        ~utterances.isin(model.utterances),
        "it is " + utterances + f", and the model saw only {', '.join(model.utterances)}",
    )
    reasons[utterances.isna()] = "its vowel is unknown; give --vowel or --metadata"
    reasons[get_new_egg_file_mask(table)] = NAMED_EGG_REASON
    is_egg = has_flag(table, ScreenFlag.EGG)
    reasons[is_egg] = "it is an electroglottograph's signal (EGG), not a voice"
    return reasons.mask(table["status"] == "unusable", table["reasons"])


def _get_session_skip_reasons(table: pd.DataFrame, model: Model) -> pd.Series:
    """Return a reason per row whose session has not exactly one recording per model utterance."""
    requirement = f"this model needs a session's {', '.join(model.utterances)}"
    reasons = pd.Series(index=table.index, dtype="str")
    reasons[table["session_id"].isna()] = (
        f"{requirement}; give each file's session_id in --metadata"
    )
    for session_id, rows in table.groupby("session_id"):
        utterances = rows["utterance"]
        missing_utterances = [name for name in model.utterances if name not in set(utterances)]
        duplicate_utterances = utterances[utterances.duplicated()]
        if missing_utterances:
            reason = (
                f"{requirement}, and {session_id} has no usable {', '.join(missing_utterances)}"
            )
        elif len(duplicate_utterances):
            reason = (
                f"session {session_id} has two takes of {duplicate_utterances.iloc[0]}; give one"
            )
        elif rows["sex"].nunique() > 1:
            reason = f"the recordings of session {session_id} differ in sex; fix the metadata"
        else:
            continue
        reasons[rows.index] = reason
    return reasons


def _compute_frames(
    rows: pd.DataFrame, check_result: CheckResult, reference: ReferenceDataset, jobs: int
) -> pd.DataFrame:
    """Return the MFCC frames of each row's measured interval, keyed by its `audio_hash`."""
    entries = [
        check_result.entries[row].replace_span(start_s, end_s)
        for row, start_s, end_s in rows[_INTERVAL_COLUMNS].itertuples()
    ]
    settings = replace(reference.settings, features=("mfcc",), whole=True)
    results = measure_entries(entries, settings, WorkerConfig(jobs))
    frames_by_hash = {
        audio_hash: result.frames
        for audio_hash, result in zip(rows["audio_hash"], results, strict=True)
        if result.frames is not None
    }
    return build_frame_table(frames_by_hash)
