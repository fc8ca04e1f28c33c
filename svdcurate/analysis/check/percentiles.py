"""The percentile of each checked value among the healthy speakers of the reference dataset."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from svdcurate.analysis.check.comparability import NOT_COMPARABLE_PREFIX
from svdcurate.analysis.check.inputs import get_top_candidates
from svdcurate.analysis.check.metadata import rename_reserved_columns
from svdcurate.analysis.check.norms import (
    HealthyNorms,
    NormKey,
    resolve_pitches,
    select_comparable_values,
)
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.check.speakers import get_id_columns, read_speaker_attributes
from svdcurate.analysis.check.verdicts import CheckResult, get_new_egg_file_mask
from svdcurate.corpora.speakers import MAX_AGE_YEARS
from svdcurate.curation.outliers.screening import ANY
from svdcurate.errors import UsageError
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.utterances import PHRASE, UNCUT

PERCENTILE_SUFFIX = "_percentile"
GROUP_COLUMN = "percentile_group"


@dataclass(frozen=True)
class NormedResult:
    """A check result, and its comparison with healthy speakers. All tables have the same index."""

    check: CheckResult  # its tables have the percentile columns
    norms: HealthyNorms
    attributes: pd.DataFrame  # those of `read_speaker_attributes` and NormKey, and `is_usable`
    values: pd.DataFrame  # the measures of `norms`; NaN where they are not comparable


def compare_with_norms(
    result: CheckResult, reference: ReferenceDataset, age: float | None = None
) -> NormedResult:
    """Add the columns MEASURE_percentile and `percentile_group` to the tables of `result`.

    The measures are the clinical and the screened ones. Percentiles are those of unclipped values.
    `age`, in years, applies to all rows and takes precedence over their metadata.
    """
    table = result.table
    norms = HealthyNorms.load(reference, _select_measures(table, reference))
    attributes = read_speaker_attributes(table)
    if age is not None:
        attributes["age"] = float(age)
    attributes["vowel"] = _resolve_vowels(table)
    attributes["pitch"] = resolve_pitches(attributes["vowel"], table)
    attributes["sex"] = table["sex"].fillna(ANY)

    is_egg = has_flag(table, ScreenFlag.EGG) | get_new_egg_file_mask(table)
    is_excluded = is_egg | (table["status"] == "unusable")
    attributes["is_usable"] = ~is_excluded
    values = select_comparable_values(table, norms.measures, reference.schema)
    values.loc[is_excluded] = np.nan
    percentiles = _compute_percentiles(norms, attributes, values)
    is_approximate = table["notes"].str.contains(NOT_COMPARABLE_PREFIX, regex=False)
    percentiles.loc[is_approximate, GROUP_COLUMN] += "; unreliable, see notes"
    percentiles.loc[is_excluded, GROUP_COLUMN] = "no percentiles: the row is unusable, or an EGG"

    renamed_table = rename_reserved_columns(table, percentiles.columns, "The input")
    clipped_table = result.clipped_table.set_axis(renamed_table.columns, axis=1)
    new_columns = percentiles.join(get_id_columns(table, attributes))
    result = replace(
        result,
        table=renamed_table.join(new_columns),
        clipped_table=clipped_table.join(new_columns),
    )
    return NormedResult(result, norms, attributes, values)


def validate_age(age: float | None) -> None:
    """Raise UsageError unless `age` is None, or from 0 to MAX_AGE_YEARS."""
    if age is not None and not 0 <= age <= MAX_AGE_YEARS:
        raise UsageError(f"The age must be 0 to {MAX_AGE_YEARS} years, not {age:g}.")


def make_norm_key(vowel: str, pitch: str, sex: str, age: float) -> NormKey:
    """Return the key for these attributes. `age` is in years, and NaN if unknown."""
    return NormKey(vowel, pitch, sex, None if np.isnan(age) else int(age))


def _select_measures(table: pd.DataFrame, reference: ReferenceDataset) -> list[str]:
    """Return the columns of `table` that are clinical measures or have limits in `reference`."""
    screened_measures = reference.screened_measures
    return [
        name
        for name, column in get_feature_columns(get_feature_groups()).items()
        if name in table and (column.clinical or name in screened_measures)
    ]


def _resolve_vowels(table: pd.DataFrame) -> pd.Series:
    """Return each row's declared vowel or PHRASE, or else the detected one, or else ANY."""
    heard_vowels = table.reindex(columns=["heard_vowel"])["heard_vowel"].astype("str")
    detected_vowels = get_top_candidates(heard_vowels).replace({"speech": PHRASE, "": None})
    return table["vowel"].astype("str").replace(UNCUT, None).fillna(detected_vowels).fillna(ANY)


def _compute_percentiles(
    norms: HealthyNorms, attributes: pd.DataFrame, values: pd.DataFrame
) -> pd.DataFrame:
    """Return the percentiles of `values`, and the description of each row's norm group."""
    value_matrix = values.to_numpy()
    percentiles = np.full(value_matrix.shape, np.nan)
    descriptions = np.empty(len(values), object)
    keys = attributes[list(NormKey._fields)].assign(age=np.floor(attributes["age"]))
    for key, members in keys.reset_index(drop=True).groupby(list(keys), dropna=False):
        group = norms.select_group(make_norm_key(*key))
        rows = members.index.to_numpy()
        descriptions[rows] = group.description
        for column, measure in enumerate(norms.measures):
            percentiles[rows, column] = group.compute_percentiles(
                measure, value_matrix[rows, column]
            )
    table = pd.DataFrame(percentiles, values.index, values.columns + PERCENTILE_SUFFIX)
    table[GROUP_COLUMN] = pd.Series(descriptions, values.index, "str")
    return table
