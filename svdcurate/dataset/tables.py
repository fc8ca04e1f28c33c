"""The properties of `Dataset` that read a release's stored tables."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from svdcurate.io.files import read_json
from svdcurate.io.tables.parquet import read_table
lazy from svdcurate.curation.outliers.screening import ScreeningLimits
lazy from svdcurate.curation.outliers.transformer import OutlierLimits


class DatasetTables:
    """A base class of `Dataset`, which sets the attributes."""

    path: Path
    cohorts: list[str]

    @cached_property
    def features(self) -> pd.DataFrame:
        """Return the curated feature table, with one row per included recording.

        Returns
        -------
        pandas.DataFrame
            The columns `recording_id`, `session_id`, `speaker_id`, `utterance`, `sex`, `age` in
            years, `healthy`, `pathologies` and the measures. The release's dictionary.csv gives
            each column's definition and unit.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").features["hnr_db"].size
        48
        """
        return read_table(self.path / "features.parquet")

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """Return the excluded recordings, with the reason for each.

        Returns
        -------
        pandas.DataFrame
            The columns `recording_id`, `session_id`, `speaker_id`, `utterance`, `reason` and
            `detail`.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").exclusions["reason"].tolist()
        []
        """
        return read_table(self.path / "exclusions.parquet")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Return the out-of-fold metrics of the released models.

        Returns
        -------
        dict
            The metrics by cohort and then by model: `uar` (unweighted average recall; chance is one
            over the number of classes), `auc` and the others that `svdcurate.score` documents for
            each task. A pooled release adds `held_out_corpus`.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").metrics["pathological"]["majority"]["uar"]
        0.5
        """
        return read_json(self.path / "metrics.json")

    @cached_property
    def limits(self) -> dict[str, OutlierLimits]:
        """Return each cohort's outlier limits, fitted on its training rows.

        Returns
        -------
        dict of OutlierLimits
            A fitted transformer for each cohort. Its input columns are its `feature_names_in_`.

        Examples
        --------
        >>> svdcurate.load("releases/1.0.0").limits["pathological"].feature_names_in_[0]
        'jitter_local_pct_a_n'
        """
        return {
            name: OutlierLimits.load(self.path / "limits" / f"{name}.json") for name in self.cohorts
        }

    @cached_property
    def screening_limits(self) -> pd.DataFrame:
        """Return the outlier limits that `check` uses, and the healthy reference ranges.

        Returns
        -------
        pandas.DataFrame
            One row per `vowel`, `pitch`, `sex` and `measure`. `lower` and `upper` are the limits,
            fitted on `n` values. `healthy_low` and `healthy_high` are the 2.5th and 97.5th
            percentiles of `healthy_n` healthy speakers. All bounds are in the measure's unit.

        Examples
        --------
        >>> limits = svdcurate.load("releases/1.0.0").screening_limits
        >>> hnr = limits[limits["measure"] == "hnr_db"]
        """
        return ScreeningLimits.load(self.path / "limits" / "screening.json").to_dataframe()
