"""A stored model's scores on the cohort that its own rule selects from another dataset."""

from dataclasses import replace

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.labels import LabelSet, join_labels, split_labels
from svdcurate.curation.annotations import SESSION_COLUMNS
from svdcurate.errors import TableError
from svdcurate.models.stored_model import Model
from svdcurate.models.tasks.base import Metrics, SplitInputs
from svdcurate.workspace.params import Params


def build_external_inputs(
    recordings: pd.DataFrame,
    corpus: CorpusInfo,
    local_labels: LabelSet,
    params: Params,
    cohort: str,
    *,
    labels_complete: bool,
) -> SplitInputs:
    """Return the inputs that select `cohort` from the released `recordings` of `corpus`.

    The cohort's rule names `local_labels`, so a label with the same English name replaces each
    of the corpus's own.
    """
    local_names = {
        name: local_labels.find_name(label.english) for name, label in corpus.labels.by_name.items()
    }
    other_labels = [corpus.labels.by_name[name] for name in local_names if not local_names[name]]
    labels = LabelSet([*other_labels, *local_labels.by_name.values()])

    def translate_labels(cell: str) -> str:
        return join_labels({local_names.get(name) or name for name in split_labels(cell)})

    rows = recordings.drop_duplicates("session_id")
    sessions = rows[SESSION_COLUMNS].assign(
        pathologies=rows["pathologies"].map(translate_labels),
        recording_date=None,
        session_index=rows["repeat_session"].astype("int64"),
        singer_in_omitted_session=rows["singer"],
        patient_in_omitted_session=rows.get("ever_patient", False),  # absent in format 1
    )
    return SplitInputs(
        sessions=sessions,
        recordings=recordings,
        # No speaker was trained on, so all can be matched with each other, in one subset.
        subsets=rows[["speaker_id"]].drop_duplicates().assign(split="train"),
        corpus=replace(corpus, labels=labels),
        labels_complete=labels_complete,
        cohort_params=params.cohorts[cohort],
        cohort_key=f"cohorts.{cohort}",
        split_params=params.split.model_copy(update={"date_within_years": None}),
        seed=params.seed,
    )


def score_external_cohort(model: Model, inputs: SplitInputs) -> Metrics:
    """Return the metrics of `model` on the cohort that its task builds from `inputs`.

    Raise SvdcurateError if the data lacks the target or an input, or has too few speakers.
    """
    task = model.task
    utterance_sets = [list(model.utterances)]
    if model.estimator.scores_each_recording:
        utterance_sets += [[utterance] for utterance in model.utterances]
    cohort_params = inputs.cohort_params.model_copy(update={"utterances": utterance_sets})
    split = task.build_split(replace(inputs, cohort_params=cohort_params))
    if reason := split.summary["skipped"]:
        raise TableError(f"The cohort is skipped in that release: {reason}.")
    is_in_cohort = inputs.recordings["session_id"].isin(split.table["session_id"])
    scores = pd.DataFrame(model.score(inputs.recordings[is_in_cohort])).dropna()
    scores = scores.set_axis(task.score_columns, axis=1)
    sessions = split.table.join(scores.assign(instances=1), on="session_id", how="inner")
    if shortage := task.describe_shortage(sessions):
        raise TableError(f"The sessions that it can score have {shortage}.")
    predictions = task.aggregate_scores(sessions).assign(repeat=0)
    return task.compute_metrics(predictions, inputs.seed, out_of_fold=False)
