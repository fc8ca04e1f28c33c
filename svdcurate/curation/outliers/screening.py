"""Limits for checking new recordings, fitted on all speakers by vowel, pitch and sex."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product, starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from svdcurate.curation.annotations import get_normative_mask
from svdcurate.curation.outliers.fences import Limits
from svdcurate.curation.outliers.storage import (
    FiniteFloat,
    NonNegativeCount,
    build_invalid_content_error,
    deserialize_limits,
    serialize_limits,
)
from svdcurate.io.files import (
    FORMAT_VERSION,
    build_corrupt_file_error,
    read_json,
    validate_format_version,
    write_json,
)
from svdcurate.io.strict_model import StrictModel
from svdcurate.utterances import PITCHES, VOWELS
from svdcurate.workspace.params import ScreeningParams

ANY = "any"
NORMAL_PITCH = PITCHES["n"]
HEALTHY_QUANTILES = (0.025, 0.975)
_GLIDE_PITCH = "low-high-low"
_MIN_HEALTHY_COUNT = 10
# These measures depend on the vowel, so they get no limits in a group that pools vowels.
_VOWEL_SPECIFIC_PREFIXES = ("band_ratio_db", "mfcc_")
_FIRST_FORMAT_WITH_NORMAL_PITCH_RANGES = 3


class ScreeningGroup(NamedTuple):
    """A set of comparable recordings. A field with the value ANY pools all of its values."""

    vowel: str = ANY
    pitch: str = ANY
    sex: str = ANY

    def iter_fallbacks(self) -> Iterator[ScreeningGroup]:
        """Yield this group and then each group that contains it.

        The sex is pooled first, and the vowel last.
        """
        choices_by_field = [[ANY] if value == ANY else [value, ANY] for value in self]
        return starmap(ScreeningGroup, product(*choices_by_field))

    def __str__(self) -> str:
        vowel_text = {ANY: "all vowels", "phrase": "the phrase"}.get(self.vowel, f"/{self.vowel}/")
        pitch_text = "" if self.pitch == ANY else f" at {self.pitch} pitch"
        sex_text = {ANY: "", "female": " of women", "male": " of men"}[self.sex]
        return vowel_text + pitch_text + sex_text


class _StoredFence(StrictModel):
    """The JSON schema of one fence."""

    vowel: str
    pitch: str
    sex: str
    measure: str
    healthy_n: NonNegativeCount
    healthy_low: FiniteFloat | None
    healthy_high: FiniteFloat | None
    limits: dict[str, Any]


@dataclass(frozen=True)
class Fence:
    """The outlier limits and the healthy range of one measure in one group."""

    limits: Limits  # with one column
    healthy_n: int
    healthy_low: float | None
    healthy_high: float | None

    def get_healthy_range_fields(self) -> dict[str, Any]:
        """Return the sample size and the bounds of the healthy range, by their stored names."""
        return {
            "healthy_n": self.healthy_n,
            "healthy_low": self.healthy_low,
            "healthy_high": self.healthy_high,
        }


@dataclass(frozen=True)
class ScreeningLimits:
    """The fences of each group, by measure, and a description of the data they were fitted on."""

    groups: dict[ScreeningGroup, dict[str, Fence]]
    fitted_on: dict[str, Any]

    @classmethod
    def fit(
        cls, features: pd.DataFrame, params: ScreeningParams, fitted_on: dict[str, Any]
    ) -> Self:
        """Fit the fences of each group that has enough rows in `features`.

        The outlier limits include patients, since they detect unusual values and not pathology.
        The healthy ranges use one row per normative speaker, and never pool pitches.
        """
        is_normative = get_normative_mask(features).to_numpy(bool)
        is_normal_pitch = (features["pitch"].fillna(NORMAL_PITCH) == NORMAL_PITCH).to_numpy(bool)
        values_by_measure = {
            measure: features[measure].to_numpy("float64", na_value=np.nan)
            for measure in params.measures
        }
        groups = {}
        for group, indices in get_group_row_indices(features).items():
            if len(indices) < params.fewest_recordings and group != ScreeningGroup():
                continue
            speaker_ids = features["speaker_id"].iloc[indices].where(is_normative[indices])
            if group.pitch == ANY:
                speaker_ids = speaker_ids.where(is_normal_pitch[indices])
            is_reference = (speaker_ids.notna() & ~speaker_ids.duplicated()).to_numpy()
            groups[group] = {
                measure: _fit_fence(values[indices], is_reference, measure, params)
                for measure, values in values_by_measure.items()
                if group.vowel != ANY or not measure.startswith(_VOWEL_SPECIFIC_PREFIXES)
            }
        return cls(groups, fitted_on)

    def find_nearest_group(self, requested: ScreeningGroup) -> ScreeningGroup:
        """Return the first fallback of `requested` that has limits."""
        return next(group for group in requested.iter_fallbacks() if group in self.groups)

    def has_pooled_pitches(self, group: ScreeningGroup) -> bool:
        """Return whether the limits of `group` may pool pitches, unlike its healthy ranges."""
        if group.vowel == ANY:
            has_vowels = any(other.pitch != ANY or other.vowel in VOWELS for other in self.groups)
            return group.pitch == ANY and has_vowels
        return group.pitch == ANY and group.vowel in VOWELS

    def to_dataframe(self) -> pd.DataFrame:
        """Return a row per group and measure, with the limits in the measure's units."""
        return pd.DataFrame(
            {
                **group._asdict(),
                "measure": measure,
                "n": fence.limits.counts[0, 0],
                "lower": fence.limits.raw_lower[0],
                "upper": fence.limits.raw_upper[0],
                **fence.get_healthy_range_fields(),
            }
            for group, fences in self.groups.items()
            for measure, fence in fences.items()
        )

    def save(self, path: Path) -> None:
        """Write the limits to `path` as JSON."""
        records = [
            {
                **group._asdict(),
                "measure": measure,
                "limits": serialize_limits(fence.limits),
                **fence.get_healthy_range_fields(),
            }
            for group, fences in self.groups.items()
            for measure, fence in fences.items()
        ]
        write_json(path, {"format": FORMAT_VERSION, "fitted_on": self.fitted_on, "fences": records})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the limits that `save` wrote. Raise ReleaseError if the file is corrupt."""
        content = read_json(path)
        validate_format_version(content, path)
        groups: dict[ScreeningGroup, dict[str, Fence]] = {}
        try:
            for record in map(_StoredFence.model_validate, content["fences"]):
                group = ScreeningGroup(record.vowel, record.pitch, record.sex)
                groups.setdefault(group, {})[record.measure] = Fence(
                    deserialize_limits(record.limits, path),
                    record.healthy_n,
                    record.healthy_low,
                    record.healthy_high,
                )
            # These lookups raise KeyError if a required entry is missing.
            _ = groups[ScreeningGroup()]
            _ = content["fitted_on"]["engine"]
        except ValidationError as error:
            raise build_invalid_content_error(path, error) from error
        except (KeyError, TypeError) as error:
            cause = "fences, the pooled group or fitted_on.engine is missing"
            raise build_corrupt_file_error(path, cause) from error
        limits = cls(groups, content["fitted_on"])
        if content["format"] < _FIRST_FORMAT_WITH_NORMAL_PITCH_RANGES:
            return limits._replace_pooled_ranges()
        return limits

    def _replace_pooled_ranges(self) -> Self:
        """Replace the healthy ranges that formats 1 and 2 pooled over pitches.

        Each gets the range of the group at normal pitch, or none if that group was not stored.
        """
        groups = dict(self.groups)
        for group in filter(self.has_pooled_pitches, self.groups):
            normal_pitch_fences = self.groups.get(group._replace(pitch=NORMAL_PITCH), {})
            fences = {}
            for measure, fence in self.groups[group].items():
                if measure in normal_pitch_fences:
                    fences[measure] = replace(normal_pitch_fences[measure], limits=fence.limits)
                else:
                    fences[measure] = Fence(fence.limits, 0, None, None)
            groups[group] = fences
        return replace(self, groups=groups)


def get_group_row_indices(features: pd.DataFrame) -> dict[ScreeningGroup, np.ndarray]:
    """Return the sorted positional indices of each group's rows in `features`.

    If there are sustained vowels, only they are pooled. Including speech or pitch glides would make
    the limits too wide to detect outliers.
    """
    group_keys = [
        features["vowel"].fillna(features["utterance"]),
        features["pitch"].fillna(ANY),
        features["sex"].fillna(ANY),
    ]
    sustained_vowels = set(features.loc[features["pitch"] != _GLIDE_PITCH, "vowel"].dropna())
    index_chunks: dict[ScreeningGroup, list[np.ndarray]] = {}
    for (vowel, pitch, sex), indices in features.groupby(group_keys).indices.items():
        for group in ScreeningGroup(vowel, pitch, sex).iter_fallbacks():
            pools_glide = pitch == _GLIDE_PITCH and group.pitch == ANY
            pools_speech = vowel not in sustained_vowels and group.vowel == ANY
            if not sustained_vowels or not (pools_glide or pools_speech):
                index_chunks.setdefault(group, []).append(indices)
    return {group: np.sort(np.concatenate(index_chunks[group])) for group in sorted(index_chunks)}


def _fit_fence(
    values: np.ndarray, is_reference: np.ndarray, measure: str, params: ScreeningParams
) -> Fence:
    """Fit the outlier limits to all `values`, and the healthy range to those in `is_reference`."""
    limits = Limits.fit(
        values[:, None],
        [measure],
        method=params.method,
        normalization=params.measures[measure],
        width=params.width,
    )
    healthy_values = values[is_reference & ~np.isnan(values)]
    if len(healthy_values) < _MIN_HEALTHY_COUNT:
        return Fence(limits, len(healthy_values), None, None)
    low, high = np.quantile(healthy_values, HEALTHY_QUANTILES, method="hazen").tolist()
    return Fence(limits, len(healthy_values), low, high)
