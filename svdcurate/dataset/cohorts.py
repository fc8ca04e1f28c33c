"""The methods of `Dataset` that give a cohort's data and models."""

import pandas as pd

from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.analysis.scoring.sessions import AllSessions, FoldIndices, ReleasedSessions
from svdcurate.errors import UsageError, wrap_os_errors
from svdcurate.releases.release import Release
lazy from svdcurate.analysis.scoring.audio import AudioSource, CohortAudio, load_cohort_audio
lazy from svdcurate.models.stored_model import Model


class DatasetCohorts:
    """A base class of `Dataset`, which sets the attribute."""

    _release: Release

    def split(self, cohort: str | None = None) -> pd.DataFrame:
        """Return a cohort's sessions with their split and fold assignments.

        Parameters
        ----------
        cohort : str, optional
            A name in `cohorts` or `rated_cohorts`. The default is all sessions of the release.

        Returns
        -------
        pandas.DataFrame
            One row per session, with the columns `session_id`, `speaker_id`, `sex` and `age`;
            `label` (1 for a case) and `pair_id`, or `rating`; `split` ("train", "val" or "test");
            and `fold_0`, `fold_1` and so on, one for each cross-validation repeat. With several
            classes, `label` is the index of `class_name`, and `pair_id` is the matched set. A
            pooled release adds `corpus`.

        Examples
        --------
        >>> sorted(set(svdcurate.load("releases/1.0.0").split("pathological")["split"]))
        ['test', 'train', 'val']
        """
        return self._get_sessions(cohort).split

    def model(self, cohort: str, name: str = "reference") -> Model:
        """Load one of a cohort's trained models.

        Parameters
        ----------
        cohort : str
            A name in `cohorts` or `rated_cohorts`.
        name : str, default "reference"
            The model's name in `metrics`. The models "date" and "site" are not released.

        Returns
        -------
        Model
            The trained model, which scores rows of a feature table.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").model("pathological").name
        'reference'
        """
        return self._get_cohort(cohort).load_model(name)

    @wrap_os_errors()
    def table(
        self, cohort: str | None = None, *, fill: bool = True
    ) -> tuple[pd.DataFrame, pd.Series]:
        """Return a cohort's feature matrix and targets, in the form that scikit-learn expects.

        Parameters
        ----------
        cohort : str, optional
            A name in `cohorts` or `rated_cohorts`. The default is all sessions of the release.
        fill : bool, default True
            Impute missing values with the column's median in the training split.

        Returns
        -------
        X : pandas.DataFrame of shape (n_sessions, n_features)
            One column per voice measure and utterance, such as `hnr_db_a_n`, indexed by
            `session_id` in the order of `split`. Age, sex, duration, level and the measures of the
            recording environment are omitted.
        y : pandas.Series of shape (n_sessions,)
            1 for a case and 0 for a control, the name of the class, or the rating. Without
            `cohort`, it is 1 for a patient, 0 for a healthy speaker and NaN if that is unknown;
            those classes are not matched by sex and age.

        Examples
        --------
        >>> X, y = svdcurate.load("releases/1.0.0").table("pathological")
        >>> X["hnr_db_a_n"].groupby(y).median().idxmin().item()  # the cases are noisier
        1
        """
        return self._get_sessions(cohort).build_feature_table(fill=fill)

    def cv(self, cohort: str | None = None, repeat: int = 0) -> FoldIndices:
        """Return a cohort's cross-validation folds, grouped by speaker and by matched set.

        Without `cohort`, no fold trains on the release's test subset, which is the last fold. Use
        `cv()[:-1]` to select hyperparameters.

        Parameters
        ----------
        cohort : str, optional
            A name in `cohorts` or `rated_cohorts`. The default is all sessions of the release.
        repeat : int, default 0
            The zero-based index of the cross-validation repeat.

        Returns
        -------
        list of (numpy.ndarray, numpy.ndarray)
            Each fold's train and test row indices into `table`, for scikit-learn's `cv` parameter.

        Examples
        --------
        >>> [len(test) for train, test in svdcurate.load("releases/1.0.0").cv("pathological")]
        [16, 16, 16]
        """
        return self._get_sessions(cohort).get_folds(repeat)

    @wrap_os_errors()
    def audio(
        self,
        cohort: str | None = None,
        source: AudioSource | None = None,
        *,
        split: str | None = None,
        rate: int | None = None,
        utterance: str | None = None,
        duration_s: float | None = None,
    ) -> CohortAudio:
        """Return a cohort's audio from your copy of the corpus, as a dataset for a DataLoader.

        Parameters
        ----------
        cohort : str, optional
            A name in `cohorts` or `rated_cohorts`. The default is all sessions of the release.
        source : str, path, a list of them, or dict
            The corpus's directories or ZIP archives; required. Lossless copies are accepted under
            any name. For a pooled release, a dict may give the paths of each corpus by its name.
        split : {"train", "val", "test"}, optional
            The subset to select. The default is all sessions.
        rate : int, optional
            The output sample rate in Hz. The default is the most frequent one in the cohort.
        utterance : str, optional
            Select only this utterance of each session, such as "a_n".
        duration_s : float, optional
            The duration of each clip in seconds. A longer recording is cropped to its centre, and a
            shorter one is repeated.

        Returns
        -------
        CohortAudio
            A sequence of `Clip`, each with `samples`, `label`, `session_id` and `utterance`.

        Raises
        ------
        SourceError
            If a recording is missing, or its audio differs from the measured audio.

        Examples
        --------
        >>> data = svdcurate.load("releases/1.0.0")
        >>> data.audio("pathological", "../corpus", rate=8000, duration_s=0.5)[0].samples.shape
        (4000,)
        """
        if source is None:
            raise UsageError("`source` is missing. Pass your copy of the corpus: source=PATH.")
        return load_cohort_audio(
            self._get_sessions(cohort),
            source,
            split=split,
            rate=rate,
            utterance=utterance,
            duration_s=duration_s,
        )

    def predictions(
        self, cohort: str, model: str = "reference", scheme: str = "folds"
    ) -> pd.DataFrame:
        """Return a released model's predicted scores for a cohort's sessions.

        Parameters
        ----------
        cohort : str
            A name in `cohorts` or `rated_cohorts`.
        model : str, default "reference"
            The model's name in `metrics`.
        scheme : {"folds", "test"}, default "folds"
            "folds" selects the out-of-fold predictions, and "test" those on the test split.

        Returns
        -------
        pandas.DataFrame
            The columns `session_id`, `repeat` and `score`. Several classes have `prediction` and
            `score_CLASS` in place of `score`.

        Raises
        ------
        ReleaseError
            If the release is in format 1, which contains no predictions.

        Examples
        --------
        >>> list(svdcurate.load("releases/1.0.0").predictions("pathological"))
        ['session_id', 'repeat', 'score']
        """
        return self._get_cohort(cohort).select_predictions(model, scheme)

    def _get_cohort(self, name: str) -> ReleasedCohort:
        return ReleasedCohort(self._release, name)

    def _get_sessions(self, cohort: str | None) -> ReleasedSessions:
        return AllSessions(self._release) if cohort is None else self._get_cohort(cohort)
