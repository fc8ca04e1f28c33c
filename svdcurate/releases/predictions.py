"""The stored predictions of a cohort, and the redaction of those that reveal dates or sites."""

from pathlib import Path

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.tables.parquet import read_table
from svdcurate.models.registry import load_declarations
from svdcurate.models.tasks import Task
from svdcurate.workspace.paths import Workspace


def list_prediction_files(workspace: Workspace, cohort: str) -> list[Path]:
    """Return the predictions of `cohort` by each plug-in in `run.models` that has any."""
    paths = [
        workspace.get_models_directory(cohort, plug_in_name) / "predictions.parquet"
        for plug_in_name in workspace.params.run.models
    ]
    return [path for path in paths if path.exists()]


def read_predictions(workspace: Workspace, cohort: str) -> pd.DataFrame:
    """Read all predictions of `cohort`, at least one of whose models must have been trained."""
    return pd.concat(map(read_table, list_prediction_files(workspace, cohort)), ignore_index=True)


def get_decision_only_models(corpus: CorpusInfo) -> set[str]:
    """Return the models whose scores are released only as 0 or 1.

    A score of the model `date` is a function of the exact date: equal scores reveal who was
    recorded on the same day, and their order reveals that of the visits. A public corpus publishes
    its dates anyway.
    """
    model_names: set[str] = set()
    if not corpus.public:
        for declaration in load_declarations().values():
            if declaration.is_confound_baseline:
                model_names.update(declaration.private_names)
    return model_names


def redact_predictions(task: Task, predictions: pd.DataFrame, corpus: CorpusInfo) -> pd.DataFrame:
    """Return `predictions` without the continuous scores of the decision-only models."""
    is_private = predictions["model"].isin(get_decision_only_models(corpus))
    return task.redact_predictions(predictions, is_private)
