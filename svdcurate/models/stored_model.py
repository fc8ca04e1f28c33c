"""A trained model, and its serialization as one safetensors file."""

import json
import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from svdcurate.corpora.speakers import SEX_BY_SPELLING
from svdcurate.curation.outliers.storage import deserialize_limits, serialize_limits
from svdcurate.errors import TableError
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.files import (
    FORMAT_VERSION,
    build_corrupt_file_error,
    validate_format_version,
    write_atomically,
)
from svdcurate.models.base import Estimator, FittedModel, RecordingTables, get_estimator
from svdcurate.models.cross_validation import average_scores_by_session
from svdcurate.models.target import BINARY_TARGET, Target
from svdcurate.models.tasks import Task, create_task

logger = logging.getLogger(__name__)

_METADATA_KEY = "svdcurate"  # in the safetensors header


@dataclass(frozen=True)
class Model:
    """A trained model. `Dataset.model` and `Model.load` open one without running stored code.

    Its input is a feature table. To score audio files, use `svdcurate.predict`.

    Attributes
    ----------
    name : str
        The name of the model, such as "reference" or "gmm".
    utterances : tuple of str
        The utterances that it was trained on, such as "a_n" for /a/ at normal pitch.
    synthetic : bool
        Whether it was trained on synthetic voices.
    optional : tuple of str
        The covariates, such as "sex", that had missing values in training, and so may be missing
        in its input.
    target : Target
        What it predicts: its `kind` ("binary", "multiclass" or "rating"), and its `class_names` or
        the name of its `rating`.
    fitted : FittedModel
        Its parameters as `arrays`, its outlier `limits`, and its selected hyperparameters as
        `choices`.

    Examples
    --------
    >>> model = svdcurate.load("releases/1.0.0").model("pathological")
    >>> model.name, model.utterances
    ('reference', ('a_n',))
    """

    name: str
    utterances: tuple[str, ...]
    fitted: FittedModel = field(repr=False)
    synthetic: bool
    optional: tuple[str, ...] = ()
    target: Target = BINARY_TARGET

    @property
    def task(self) -> Task:
        """The task of `target`.

        Returns
        -------
        Task
            The definition of the model's scores, decision rule and metrics.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").model("pathological").task.score_columns
        ('score',)
        """
        return create_task(self.target)

    @property
    def estimator(self) -> Estimator:
        """The estimator that built the model.

        Returns
        -------
        Estimator
            The functions that build the model's inputs and score them.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").model("pathological", "age_sex").estimator.covariates
        ('age', 'sex')
        """
        return get_estimator(self.name, self.target.kind)

    @property
    def needed_facts(self) -> list[str]:
        """The covariates that the model requires for each session, besides the features.

        Returns
        -------
        list of str
            Column names, such as "sex" and "age".

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").model("pathological", "age_sex").needed_facts
        ['age', 'sex']
        """
        estimator = self.estimator
        if estimator.scores_each_recording:
            return []
        return [name for name in estimator.covariates if name not in self.optional]

    def score(
        self, table: pd.DataFrame, frames: pd.DataFrame | None = None
    ) -> pd.Series | pd.DataFrame:
        """Return the score of each session in a feature table.

        Parameters
        ----------
        table : pandas.DataFrame
            A row per recording with `session_id`, `utterance`, the features and `needed_facts`,
            as in `Dataset.features`.
        frames : pandas.DataFrame, optional
            The result of `svdcurate.frames` for the same recordings. The models "gmm" and "svm"
            require it.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            The scores, indexed by `session_id`. For a binary target, above 0.5 means a case. For a
            rating, they are on its scale. For several classes, it is a table with `score_CLASS`
            for each. A session with a missing recording or covariate gets NaN, and is listed in a
            warning.

        Raises
        ------
        TableError
            If a column is missing, or a session has two rows for one utterance.

        Examples
        --------
        >>> data = svdcurate.load("releases/1.0.0")
        >>> data.model("pathological").score(data.features).index.name
        'session_id'
        """
        return self.task.format_scores(self._compute_scores(table, frames))

    def predict(
        self, table: pd.DataFrame, frames: pd.DataFrame | None = None
    ) -> pd.Series | pd.DataFrame:
        """Return the predicted class or rating of each session in a feature table.

        Parameters
        ----------
        table, frames : pandas.DataFrame
            As in `score`.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            Indexed by `session_id`, and null for a session with no score. For a binary target, 1
            for a case and 0 for a control. For a rating, the rating. For several classes, a table
            with the class name as `prediction`, and `score_CLASS` for each.

        Examples
        --------
        >>> data = svdcurate.load("releases/1.0.0")
        >>> sorted(set(data.model("pathological").predict(data.features).tolist()))
        [0, 1]
        """
        return self.task.format_predictions(self._compute_scores(table, frames))

    def _compute_scores(self, table: pd.DataFrame, frames: pd.DataFrame | None) -> pd.DataFrame:
        """Return the task's `score_columns` for each session of `table`, or NaN if it has none."""
        estimator = self.estimator
        rows, session_ids = self._select_scorable_rows(table)
        required_covariates = self.needed_facts
        optional_covariates = [
            name for name in estimator.covariates if name not in required_covariates
        ]
        rows = rows.assign(**{name: None for name in optional_covariates if name not in rows})
        try:
            instances = estimator.build_instances(RecordingTables(rows, frames), self.utterances)
        except KeyError as error:
            raise TableError(
                f"The {self.name} model requires the column {error}. Add it to `table`."
            ) from error
        except (TypeError, ValueError) as error:
            raise TableError(
                f"The {self.name} model needs numbers in its input columns ({error}). Fix `table`."
            ) from error
        if "sex" in optional_covariates:
            _validate_sex(rows.dropna(subset="sex"), session_ids)
        elif "sex" in required_covariates:
            _validate_sex(rows, session_ids)
        if not len(instances.x):
            raise TableError(
                "`frames` has none of the recordings in `table`. Pass the frames of the same files."
            )

        instance_scores = estimator.predict_scores(self.fitted, instances.x)
        scores = average_scores_by_session(self.task, instance_scores, instances.session_ids)
        scores = scores[list(self.task.score_columns)]
        has_missing_covariate = rows[required_covariates].isna().any(axis=1)
        scores = scores.drop(rows.loc[has_missing_covariate, "session_id"])
        scores = scores.reindex(range(len(session_ids))).set_axis(session_ids)
        unscored_ids = session_ids[scores.isna().any(axis=1)]
        if len(unscored_ids):
            logger.warning(
                f"No score for {pluralize(len(unscored_ids), 'session')}, because a recording or "
                f"a value of {', '.join(self.utterances)} is missing: {format_list(unscored_ids)}."
            )
        return scores

    def _select_scorable_rows(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
        """Return the rows of the sessions that can be scored, and the ids of all sessions.

        In the returned rows, `session_id` is an index into the returned ids.
        """
        is_id_in_index = "session_id" not in table and "session_id" in table.index.names
        table = table.reset_index(drop=not is_id_in_index)
        for column in ("session_id", "utterance"):
            if column not in table or table[column].isna().any():
                raise TableError(f"`table` needs a column {column} with no missing values.")
        session_indices, session_ids = pd.factorize(table["session_id"], sort=True)
        rows = table.assign(session_id=session_indices)[table["utterance"].isin(self.utterances)]
        if {"reason", "duration_s"} <= set(rows):  # `measure` returns a row for an unreadable file
            rows = rows[rows["reason"].isna() | rows["duration_s"].notna()]

        duplicates = rows[rows.duplicated(["session_id", "utterance"])]
        if len(duplicates):
            raise TableError(
                f"Session {session_ids[duplicates['session_id'].iloc[0]]} has two rows of "
                f"{duplicates['utterance'].iloc[0]}. Remove one, or change its session_id."
            )
        min_utterance_count = len(self.utterances)
        if self.estimator.scores_each_recording:
            min_utterance_count = 1
        utterance_counts = rows.groupby("session_id")["utterance"].transform("size")
        rows = rows[utterance_counts >= min_utterance_count]
        if rows.empty:
            quantifier = "all" if min_utterance_count == len(self.utterances) else "any"
            raise TableError(f"No session has {quantifier} of {', '.join(self.utterances)}.")
        if "sex" in rows:
            spellings = rows["sex"].astype("str").str.strip().str.casefold()
            rows = rows.assign(sex=spellings.replace(SEX_BY_SPELLING))
        return rows, pd.Index(session_ids, name="session_id")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one safetensors file.

        Parameters
        ----------
        path : str or path
            The file to write or replace.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").model("pathological").save("model.safetensors")
        """
        limits = self.fitted.limits
        metadata = {
            "format": FORMAT_VERSION,
            "model": self.name,
            "utterances": self.utterances,
            "synthetic": self.synthetic,
            "optional": self.optional,
            "target": self.target.to_dict(),
            "choices": self.fitted.choices,
            "limits": None if limits is None else serialize_limits(limits),
        }
        arrays = {name: np.array(array, order="C") for name, array in self.fitted.arrays.items()}
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(save(arrays, {_METADATA_KEY: json.dumps(metadata)}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` or the pipeline wrote.

        Parameters
        ----------
        path : str or path
            The safetensors file.

        Returns
        -------
        Model
            The stored model.

        Raises
        ------
        ReleaseError
            If the file is missing or corrupt, or has a newer format.

        Examples
        --------
        >>> svdcurate.Model.load("releases/1.0.0/models/pathological/reference.safetensors").name
        'reference'
        """
        try:
            with safe_open(path, "numpy") as file:
                metadata = json.loads(file.metadata()[_METADATA_KEY])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise build_corrupt_file_error(path, f"it is not a stored model ({error})") from error
        validate_format_version(metadata, path)
        limits = None
        if metadata["limits"] is not None:
            limits = deserialize_limits(metadata["limits"], path)
        fitted_model = FittedModel(arrays, limits, metadata["choices"])
        optional = tuple(metadata.get("optional", ()))
        name = metadata["model"]
        if metadata["format"] == 1 and name == "reference":
            name = "timbre"  # format 1 stored the timbre model under the name "reference"
        target = Target.from_dict(metadata["target"]) if "target" in metadata else BINARY_TARGET
        utterances = tuple(metadata["utterances"])
        return cls(name, utterances, fitted_model, metadata["synthetic"], optional, target)


def _validate_sex(rows: pd.DataFrame, session_ids: pd.Index) -> None:
    """Raise TableError if `sex` is invalid in a row, or differs between the rows of a session."""
    is_inconsistent = rows.groupby("session_id")["sex"].transform("nunique") > 1
    invalid_rows = rows[is_inconsistent | ~rows["sex"].isin(SEX_BY_SPELLING.values())]
    if len(invalid_rows):
        session_id = session_ids[invalid_rows["session_id"].iloc[0]]
        raise TableError(
            f"This model needs each session's sex, and session {session_id} has "
            f"'{invalid_rows['sex'].iloc[0]}'. Set it to female or male in all of its rows."
        )
