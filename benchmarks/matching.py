"""Report the number and the balance of matched pairs, from the full metadata of SVD."""

import resource
import time

from benchmarks.common import find_sample_directory, print_table
from svdcurate.corpora.svd.labels import LABELS
from svdcurate.corpora.svd.metadata import COLUMNS, read_sessions
from svdcurate.corpora.visits import add_session_index
from svdcurate.io.tables.reader import read_user_table
from svdcurate.models.base import RecordingTables, TrainingConfig
from svdcurate.models.cross_validation import cross_validate
from svdcurate.models.estimators import blind
from svdcurate.models.folds import build_cv_folds
from svdcurate.models.metrics.classification import score_predictions
from svdcurate.models.tasks import BINARY_TASK
from svdcurate.splits.assignment import assign_subsets
from svdcurate.splits.build import build_split
from svdcurate.splits.cohorts import select_cohort_candidates
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY


def evaluate_cohorts(population, sessions):
    """Yield a row of statistics per default cohort, as if every session had a recording."""
    params = load_params(TEMPLATE_DIRECTORY / "params.yaml")
    recordings = sessions.assign(utterance="a_n", audio_hash=sessions["session_id"].map(str))
    subsets = assign_subsets(
        sessions, recordings["session_id"], recordings, [], params.split.shares, 0
    )
    for cohort, cohort_params in params.cohorts.items():
        start_time = time.process_time()
        candidates = select_cohort_candidates(sessions, LABELS, cohort_params, params.split)
        split = build_split(candidates, recordings, subsets.table, params.split, params.seed)
        seconds = round(time.process_time() - start_time, 1)
        if split.summary["skipped"]:
            continue
        yield {
            "speakers": population,
            "cohort": cohort,
            **split.summary["pairs"],
            "age_sex": compute_age_sex_uar(split.table),
            "s": seconds,
        }


def compute_age_sex_uar(split):
    """Return the cross-validated UAR of a classifier that uses only age and sex."""
    instances = blind.AGE_SEX.build_instances(RecordingTables(split), [])
    folds = build_cv_folds(split)
    result = cross_validate(BINARY_TASK, blind.AGE_SEX, instances, split, folds, TrainingConfig())
    return score_predictions(result.predictions)["uar"]


def main():
    """Print the statistics for all speakers, and for those who are not in the audio sample."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        print("This benchmark needs the metadata of SVD. Set SVDCURATE_SHARED.")
        return
    sessions = read_sessions([read_user_table(sample_directory / "summary.csv", COLUMNS)])
    sessions = add_session_index(sessions)
    audio_paths = (sample_directory / "audio").iterdir()
    sample_session_ids = [int(path.name.split("-")[0]) for path in audio_paths]
    sample_speaker_ids = sessions.loc[sessions["session_id"].isin(sample_session_ids), "speaker_id"]
    other_sessions = sessions[~sessions["speaker_id"].isin(sample_speaker_ids)]
    rows = [
        *evaluate_cohorts("all", sessions),
        *evaluate_cohorts("not in the sample", other_sessions),
    ]
    print_table("Matching", list(rows[0]), [row.values() for row in rows])
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
