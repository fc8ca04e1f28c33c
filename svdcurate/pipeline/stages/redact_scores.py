"""The step that redacts the scores that reveal dates or sites, after `metrics` has read them."""

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.models.tasks import get_task
from svdcurate.releases.predictions import list_prediction_files, redact_predictions
from svdcurate.workspace.paths import Workspace


def run_step(workspace: Workspace) -> None:
    """Remove the continuous scores of each decision-only model from data/models/."""
    corpus = CorpusInfo.load(workspace.corpus_file)
    if corpus.public:
        return
    for cohort in workspace.params.run.cohorts:
        task = get_task(workspace.params.cohorts[cohort])
        schema = workspace.load_schema(task.predictions_schema)
        for path in list_prediction_files(workspace, cohort):
            predictions = read_table(path)
            redacted_predictions = redact_predictions(task, predictions, corpus)
            if not redacted_predictions.equals(predictions):
                synthetic = read_table_metadata(path)["synthetic"]
                write_table(redacted_predictions, path, schema, synthetic=synthetic)
