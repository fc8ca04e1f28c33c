"""The class `Dataset`, with the methods that apply a public function to its release."""

from pathlib import Path
from typing import Any

import pandas as pd

from svdcurate.curation.query import Query, add_filters_to_signature
from svdcurate.dataset.cohorts import DatasetCohorts
from svdcurate.dataset.tables import DatasetTables
from svdcurate.errors import wrap_os_errors
from svdcurate.io.audio.discovery import StrPath, StrPaths
from svdcurate.releases.release import Release
lazy from svdcurate.analysis.check.metadata import MetadataHints
lazy from svdcurate.analysis.check.percentiles import compare_with_norms, validate_age
lazy from svdcurate.analysis.check.reference import ReferenceDataset
lazy from svdcurate.analysis.check.verdicts import run_check
lazy from svdcurate.analysis.describe.api import describe
lazy from svdcurate.analysis.report.notebook import render_release_summary
lazy from svdcurate.analysis.scoring.predict import predict_recordings
lazy from svdcurate.analysis.scoring.score import score_cohort_predictions


class Dataset(DatasetTables, DatasetCohorts):
    """A verified release, as returned by `load`.

    A session is one visit of a speaker. An utterance is the content of a recording, such as "a_n"
    for /a/ at normal pitch. A cohort is the set of sessions selected for one task, with its train,
    validation and test split and its cross-validation folds. In a notebook, the object is displayed
    as a summary of its cohorts and scores.

    Attributes
    ----------
    version : str
        The release's version, such as "1.0.0".
    path : pathlib.Path
        The release's directory.
    cohorts : list of str
        The names of the classification cohorts, which have two or more classes.
    rated_cohorts : list of str
        The names of the regression cohorts, whose target is a rating.
    manifest : dict
        The release's metadata, with keys such as `date`, `licence`, `recordings`, `speakers`,
        `synthetic` and `software`.

    Examples
    --------
    >>> svdcurate.load("releases/1.0.0").cohorts
    ['pathological']
    """

    def __init__(self, release: Release) -> None:
        self._release = release
        self.path = release.directory
        self.version = release.version
        self.manifest = release.manifest
        self.cohorts: list[str] = release.manifest["cohorts"]
        self.rated_cohorts: list[str] = release.manifest.get("rated_cohorts", [])

    def __repr__(self) -> str:
        noun = "SYNTHETIC recordings" if self.manifest["synthetic"] else "recordings"
        return f"<Dataset {self.version}: {self.manifest['recordings']:,} {noun}>"

    def _repr_html_(self) -> str:
        return render_release_summary(self._release)

    @wrap_os_errors()
    def score(self, cohort: str, predictions: pd.Series | pd.DataFrame | StrPath) -> dict[str, Any]:
        """Evaluate your model's predictions on a cohort, and compare them with the released models.

        Parameters
        ----------
        cohort, predictions
            See `svdcurate.score`.

        Returns
        -------
        dict
            The same result as `svdcurate.score`.

        Examples
        --------
        >>> data = svdcurate.load("releases/1.0.0")
        >>> from sklearn.model_selection import cross_val_predict
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = data.table("pathological")
        >>> cv = data.cv("pathological")
        >>> X["score"] = cross_val_predict(GaussianNB(), X, y, cv=cv, method="predict_proba")[:, 1]
        >>> data.score("pathological", X["score"])["against"]["majority"]["difference"] > 0
        True
        """
        return score_cohort_predictions(self._get_cohort(cohort), predictions)

    @wrap_os_errors()
    def predict(
        self,
        source: StrPaths,
        *,
        cohort: str | None = None,
        model: str = "reference",
        vowel: str | None = None,
        pitch: str | None = None,
        sex: str | None = None,
        metadata: StrPath | None = None,
        jobs: int = 0,
    ) -> pd.DataFrame:
        """Score new recordings with a released model. A score is not a diagnosis.

        Parameters
        ----------
        source, cohort, model, vowel, pitch, sex, metadata, jobs
            See `svdcurate.predict`.

        Returns
        -------
        pandas.DataFrame
            The same result as `svdcurate.predict`.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").predict("new/")["score"].size
        2
        """
        hints = MetadataHints(vowel, pitch, sex, None if metadata is None else Path(metadata))
        return predict_recordings(self._release, cohort, model, source, hints, jobs)

    @add_filters_to_signature
    def query(self, **filters: Any) -> pd.DataFrame:
        """Select rows from `features`.

        Parameters
        ----------
        pathology, sole, corpus, visit, sex, vowel, pitch, age, shape, measures
            See `svdcurate.query`.

        Returns
        -------
        pandas.DataFrame
            The same result as `svdcurate.query`.

        Examples
        --------
        >>> len(svdcurate.load("releases/1.0.0").query(pathology="healthy", shape="wide"))
        24
        """
        return Query.from_filters(filters).run(
            self.features, self._release.corpus, labels_complete=self.manifest["labels_complete"]
        )

    def describe(self, cohort: str | None = None) -> dict[str, pd.DataFrame]:
        """Compute the descriptive tables for a clinical paper.

        Parameters
        ----------
        cohort
            See `svdcurate.describe`.

        Returns
        -------
        dict of pandas.DataFrame
            The same result as `svdcurate.describe`.

        Examples
        --------
        >>> list(svdcurate.load("releases/1.0.0").describe()["participants"])
        ['characteristic', 'healthy', 'patients']
        """
        return describe(cohort, release=self.path)

    @wrap_os_errors()
    def check(
        self,
        source: StrPaths,
        *,
        vowel: str | None = None,
        pitch: str | None = None,
        sex: str | None = None,
        age: float | None = None,
        metadata: StrPath | None = None,
        treated: bool = False,
        jobs: int = 0,
    ) -> pd.DataFrame:
        """Validate recordings, or a table of measures, against the release's schema and limits.

        A value outside the limits is a statistical outlier, not a diagnosis. The status "ok" does
        not mean healthy: the percentiles compare a voice with healthy speakers.

        Parameters
        ----------
        source : str, path, or a list of them
            Audio files, directories or ZIP archives, or a table with some of the release's
            measures.
        vowel : {"a", "i", "u"}, optional
            The vowel of all recordings. Like `pitch` and `sex`, it overrides `metadata` and
            the file names.
        pitch : str, optional
            The intended pitch of all recordings, such as "low", "normal" or "high".
        sex : {"female", "male"}, optional
            The sex of all speakers.
        age : float, optional
            The age of all speakers in years, which selects the healthy speakers for percentiles.
        metadata : str or path, optional
            A table with the column `file` or `session_id`, and any of `vowel`, `pitch`,
            `utterance`, `sex`, `age`, `speaker_id`, `visit` and `take`.
        treated : bool, default False
            Clip each value to its limits.
        jobs : int, default 0
            The number of worker processes. 0 uses all CPU cores.

        Returns
        -------
        pandas.DataFrame
            A row per recording: `file`; `status` ("ok", "flagged", "unchecked" or "unusable");
            `reasons`; `notes`; `compared_with`, the group whose limits were used; the measures;
            `released_as`, the release's recording with the same samples; and `MEASURE_percentile`
            for each clinical measure, among the healthy speakers in `percentile_group`.

        Raises
        ------
        SourceError
            If a path does not exist or contains no recordings.
        TableError
            If the table or `metadata` is invalid.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").check("new/", vowel="a")["status"].tolist()
        ['ok', 'ok']
        """
        hints = MetadataHints(vowel, pitch, sex, None if metadata is None else Path(metadata))
        validate_age(age)
        reference = ReferenceDataset.from_release(self._release)
        result = run_check(reference, source, hints, jobs=jobs)
        result = compare_with_norms(result, reference, age).check
        return result.clipped_table if treated else result.table
