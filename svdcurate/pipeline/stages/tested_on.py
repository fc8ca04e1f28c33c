"""The step that scores the stored voice models on the releases that `tested_on` names."""

import pandas as pd

from svdcurate.corpora.info import CorpusInfo, get_corpus_key
from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.errors import SvdcurateError
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.models.external_cohort import build_external_inputs, score_external_cohort
from svdcurate.models.registry import get_declaration, is_user_estimator
from svdcurate.models.stored_model import Model
from svdcurate.models.target import BINARY_TARGET
from svdcurate.models.transfer import (
    CohortTransfer,
    ReleaseTransfer,
    find_training_speaker_rows,
    score_transfer,
    select_overall_ratings,
)
from svdcurate.releases.external import open_external_release
from svdcurate.releases.release import Release
from svdcurate.splits.ratings import list_rating_columns
from svdcurate.workspace.paths import Workspace


def run_step(workspace: Workspace) -> None:
    """Write the scores on each external release to tested_on.json."""
    releases = {
        name: _evaluate_models_on_release(workspace, name) for name in workspace.params.tested_on
    }
    write_json(workspace.tested_on_file, {"format": FORMAT_VERSION, "releases": releases})


def _evaluate_models_on_release(workspace: Workspace, name: str) -> ReleaseTransfer:
    """Score each cohort's models on the speakers of the release `name` not used in training."""
    release = open_external_release(workspace, name)
    local_metadata = read_table_metadata(workspace.features_file)
    external_path = release.directory / "features.parquet"
    external_metadata = read_table_metadata(external_path)
    external_rows = read_table(external_path)
    ratings = select_overall_ratings(list_rating_columns(release.corpus.columns))
    local_rows = read_table(workspace.features_file, ["session_id", "speaker_id", "audio_hash"])
    cohorts: dict[str, CohortTransfer] = {}
    for cohort in workspace.params.run.cohorts:
        split = read_table(workspace.get_split_file(cohort))
        if split.empty:
            continue
        # The val subset counts as training data: models fit on it, or use it for early stopping.
        training_speaker_ids = split["speaker_id"][split["split"] != "test"]
        training_rows = local_rows[local_rows["speaker_id"].isin(training_speaker_ids)]
        is_same_corpus = get_corpus_key(external_metadata) == get_corpus_key(local_metadata)
        is_training_speaker = find_training_speaker_rows(
            external_rows, training_rows, shares_ids=is_same_corpus
        )
        test_recordings = drop_duplicate_recordings(external_rows[~is_training_speaker])
        transfer: CohortTransfer = {
            "left_out_as_trained_on": {
                "speakers": external_rows["speaker_id"][is_training_speaker].nunique(),
                "recordings": int(is_training_speaker.sum()),
            },
            "models": {},
            "unavailable": {},
        }
        _add_scores(transfer, workspace, cohort, release, test_recordings, ratings)
        cohorts[cohort] = transfer
    return {
        "corpus": release.corpus.title,
        "version": release.version,
        "content_hash": external_metadata["content_hash"],
        "synthetic": external_metadata["synthetic"],
        "measured_alike": external_metadata["engine"] == local_metadata["engine"],
        "ratings": ratings,
        "cohorts": cohorts,
    }


def _add_scores(
    transfer: CohortTransfer,
    workspace: Workspace,
    cohort: str,
    release: Release,
    recordings: pd.DataFrame,
    ratings: list[str],
) -> None:
    """Add each model's scores on `recordings` to `transfer`, or the reason why it has none."""
    params = workspace.params
    sex = params.cohorts[cohort].sex
    if sex:
        recordings = recordings[recordings["sex"] == sex]
    models, transfer["unavailable"] = _load_models(workspace, cohort)
    for name, model in models.items():
        try:
            if recordings.empty:
                transfer["unavailable"][name] = f"No {sex or 'other'} speaker is left to test on."
            elif model.target == BINARY_TARGET:  # it is tested as a screen for any disorder
                transfer["models"][name] = score_transfer(
                    model, recordings, ratings, params.seed, params.split
                )
            else:
                inputs = build_external_inputs(
                    recordings,
                    release.corpus,
                    CorpusInfo.load(workspace.corpus_file).labels,
                    params,
                    cohort,
                    labels_complete=release.manifest["labels_complete"],
                )
                metrics = score_external_cohort(model, inputs)
                transfer.setdefault("target_metrics", {})[name] = metrics
        except SvdcurateError as error:
            transfer["unavailable"][name] = str(error)


def _load_models(workspace: Workspace, cohort: str) -> tuple[dict[str, Model], dict[str, str]]:
    """Return the voice models that can score a release, and the reason for each other one."""
    params = workspace.params
    models = {}
    skip_reasons = {}
    for plug_in_name in params.run.models:
        declaration = get_declaration(plug_in_name)
        if declaration.is_confound_baseline:
            continue
        for name in declaration.names:
            path = workspace.get_models_directory(cohort, plug_in_name) / f"{name}.safetensors"
            if is_user_estimator(name):
                skip_reasons[name] = "A fitted estimator is not stored."
            elif not path.exists() and name not in declaration.private_names:
                skip_reasons[name] = "It was not trained."
            elif declaration.inputs:
                skip_reasons[name] = f"It needs {declaration.inputs[0]}, which no release holds."
            elif name in declaration.private_names:
                skip_reasons[name] = "It is private, and is not stored."
            elif params.cohorts[cohort].against:
                skip_reasons[name] = "It tells disorders apart, and not patients from the healthy."
            else:
                models[name] = Model.load(path)
    return models, skip_reasons
