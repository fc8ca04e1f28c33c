"""Sessions of a release with their features, targets and folds: the base class, and all of them."""

import logging
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.curation.annotations import drop_duplicate_recordings
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.features.registry import select_model_inputs
from svdcurate.io.console import pluralize
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.tables.schema import load_schema
from svdcurate.io.tables.wide import pivot_to_wide
from svdcurate.io.yaml import read_yaml
from svdcurate.releases.legacy import read_format1_assignments
from svdcurate.releases.release import Release
from svdcurate.splits.released_assignment import SUBSETS
lazy from svdcurate.splits.assignment import find_person_ids

logger = logging.getLogger(__name__)

# The training and test row indices of each fold, as scikit-learn's `cv` parameter accepts them.
type FoldIndices = list[tuple[NDArray[np.intp], NDArray[np.intp]]]

_SESSION_COLUMNS = ["session_id", "speaker_id", "corpus", "sex", "age"]


class ReleasedSessions(ABC):
    """A selection of the sessions of `release`. Its files are read on first access."""

    def __init__(self, release: Release, name: str) -> None:
        self.release = release
        self.name = name

    @property
    @abstractmethod
    def split(self) -> pd.DataFrame:
        """The split table, with one row per session."""

    @property
    @abstractmethod
    def utterances(self) -> list[str]:
        """The utterances that the feature matrix has columns for."""

    @property
    def target_column(self) -> str:
        """The numeric column of `split` that models predict."""
        return "label"

    @property
    def frame_utterance(self) -> str | None:
        """The utterance that frame-level models use, or None if there is none."""
        return None

    def select_complete_sessions(self, utterance: str) -> pd.DataFrame:
        """Return the rows of `split` that a model of `utterance` is evaluated on."""
        return self.split

    @cached_property
    def features(self) -> pd.DataFrame:
        """The feature table of the entire release. It has `corpus` only if that is pooled."""
        features = read_table(self.release.directory / "features.parquet")
        if self.release.corpus.members:
            return features
        return features.drop(columns="corpus", errors="ignore")  # a user's metadata column

    @cached_property
    def recordings(self) -> pd.DataFrame:
        """The feature rows of the sessions, for all utterances and without duplicates."""
        recordings = drop_duplicate_recordings(self.features)
        return recordings[recordings["session_id"].isin(self.split["session_id"])]

    @property
    def repeats(self) -> list[int]:
        """The indices of the cross-validation repeats."""
        fold_columns = self.split.filter(regex=r"^fold_\d+$").columns
        return list(range(len(fold_columns)))

    def build_feature_table(self, *, fill: bool) -> tuple[pd.DataFrame, pd.Series]:
        """Return the feature matrix and the target, both indexed by `session_id`.

        Columns without any value in the training subset are dropped. If `fill` is True, missing
        values are imputed with the median of the training subset. Named classes are given by name.
        """
        schema = load_schema("features", self.release.directory / "schemas")
        measures = select_model_inputs(schema.columns)
        session_ids = pd.Index(self.split["session_id"].tolist(), name="session_id")
        x = pivot_to_wide(self.recordings, measures, self.utterances).loc[session_ids]
        is_training = (self.split["split"] == "train").to_numpy(bool)
        medians = x[is_training].median().dropna()
        x = x[medians.index].set_axis(session_ids)
        if fill and (incomplete_count := x.isna().any(axis=1).sum()):
            logger.warning(
                f"Imputed missing values in {pluralize(incomplete_count, 'session')} with the "
                "median of the training subset. Pass fill=False to keep them null."
            )
            x = x.fillna(medians)
        targets = self.split.get("class_name", self.split[self.target_column])
        return x, pd.Series(targets.tolist(), session_ids, name=self.target_column)

    def get_folds(self, repeat: int) -> FoldIndices:
        """Return the folds of the cross-validation repeat `repeat`, as row indices of `split`."""
        if repeat not in self.repeats:
            raise UsageError(format_unknown_value("repeat", repeat, self.repeats))
        fold_ids = self.split[f"fold_{repeat}"].to_numpy("int64")
        return [
            (np.flatnonzero(fold_ids != fold_id), np.flatnonzero(fold_ids == fold_id))
            for fold_id in np.unique(fold_ids)
        ]


class AllSessions(ReleasedSessions):
    """Every session that has a recording. `label` is 1 for a patient, 0 if healthy, or NaN.

    The last fold is the release's test subset, and no fold trains on it.
    """

    def __init__(self, release: Release) -> None:
        super().__init__(release, f"version {release.version}")

    @property
    def utterances(self) -> list[str]:
        """All utterances of the release."""
        return sorted(self.recordings["utterance"].unique())

    @cached_property
    def split(self) -> pd.DataFrame:
        """The sessions in order of their ids, with `label`, `split` and a `fold_N` per repeat."""
        rows = drop_duplicate_recordings(self.features).drop_duplicates("session_id")
        rows = rows.sort_values("session_id", ignore_index=True)
        labels = 1 - rows["healthy"].astype("float64")
        sessions = rows.filter(_SESSION_COLUMNS).assign(
            label=labels if labels.hasnans else labels.astype("int64"),
            split=rows["split"] if "split" in rows else self._get_format1_subsets(rows),
        )
        # Speakers who share a recording may be one person.
        person_by_speaker = find_person_ids(self.features["speaker_id"], self.features)
        person_ids = sessions["speaker_id"].map(person_by_speaker)
        params = read_yaml(self.release.directory / "params.yaml")
        for repeat in range(params["split"]["repeats"]):
            rng = np.random.default_rng([params["seed"], repeat])
            fold_ids = _assign_folds(sessions, person_ids, params["split"]["folds"], rng)
            sessions[f"fold_{repeat}"] = fold_ids
        return sessions

    def get_folds(self, repeat: int) -> FoldIndices:
        """Return the folds of `repeat`, without the test subset in any training set."""
        test_subset = np.flatnonzero(self.split["split"] == "test")
        return [
            (np.setdiff1d(train_indices, test_subset), test_indices)
            for train_indices, test_indices in super().get_folds(repeat)
        ]

    def _get_format1_subsets(self, rows: pd.DataFrame) -> pd.Series:
        """Return the subset of each row's speaker that has the highest precedence in any cohort."""
        assignments = read_format1_assignments(self.release.directory)
        ordered_assignments = sorted(assignments, key=lambda row: SUBSETS.index(row[2]))
        subset_by_speaker = {speaker_id: subset for _, speaker_id, subset in ordered_assignments}
        return rows["speaker_id"].map(subset_by_speaker).astype("str").fillna("train")


def _assign_folds(
    sessions: pd.DataFrame, person_ids: pd.Series, fold_count: int, rng: np.random.Generator
) -> pd.Series:
    """Return a fold per session, grouped by person and stratified by corpus, label and sex.

    The test subset gets the additional fold `fold_count`.
    """
    is_test = sessions["split"] == "test"
    persons = sessions[~is_test].filter(["corpus", "label", "sex"]).groupby(person_ids).first()
    persons = persons.sample(frac=1, random_state=rng).sort_values(list(persons), kind="stable")
    fold_ids = pd.Index(persons.index).get_indexer(person_ids) % fold_count
    return pd.Series(fold_ids, sessions.index).mask(is_test, fold_count)
