"""The interface of a feature group: its column declarations and its result for one recording.

Groups are loaded for `--help` and on every `repro`, so their modules import numpy and `dsp` lazily.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, NamedTuple

from svdcurate.features.flags import MeasurementFlag
lazy from svdcurate.dsp.signal import Float32Array
lazy from svdcurate.features.analysis import SignalAnalysis

type Imputation = Literal["mean", "min", "max"]
type Direction = Literal["increase", "decrease"]
type Availability = Literal["always", "default", "pipeline", "on request"]
# A dataclass evaluates its annotations. The aliases keep the imports above lazy.
type FrameMatrix = Float32Array
type MeasureFunction = Callable[[SignalAnalysis], FeatureResult]


class Citation(NamedTuple):
    """A publication that the methods section cites."""

    key: str  # the form in the text, such as "Boersma 1993"
    reference: str  # the entry in the list of references


@dataclass(frozen=True)
class FeatureColumn:
    """The declaration of one column. Its value is null where it cannot be measured."""

    description: str
    unit: str
    title: str | None = None  # the label in plots
    dtype: Literal["float64", "Int64", "str"] = "float64"
    group: str | None = None  # the schema's column group; by default the feature group's name
    clinical: bool = False  # commonly reported in clinical papers, and so by `describe`
    skewed: bool = False  # its error grows with its value, so its reliability is on the log scale
    improvement: Direction | None = None  # the change that means a better voice, if there is one
    citation: Citation | None = None  # its source; columns of one method declare it on the first
    # Validation rejects a table with a value outside these bounds.
    greater_than: float | None = None
    greater_than_or_equal_to: float | None = None
    less_than_or_equal_to: float | None = None
    # The physically possible range. It detects sentinels for missing values, such as -99.
    possible: tuple[float, float] | None = None
    # Whether `Dataset.table` and custom estimators receive the column. Leave it False for a
    # property of the recording or of another sensor, such as the level or the EGG, which can leak
    # the class label.
    model_input: bool = False
    # The statistic of the training rows that replaces a null in a model's input. Where a null means
    # a voice too irregular to measure, choose the extreme that indicates a disorder.
    imputation: Imputation = "mean"


class FeatureResult(NamedTuple):
    """The output of one feature group for one recording."""

    values: Mapping[str, Any]  # by column name
    flags: tuple[str, ...] = ()
    frames: FrameMatrix | None = None  # frame-level features, shape (n_frames, n_features)


@dataclass(frozen=True)
class FeatureGroup:
    """Columns that are measured together, and the function that measures them."""

    measure: MeasureFunction
    columns: dict[str, FeatureColumn]
    flags: Iterable[StrEnum] = ()  # the StrEnum of the flags that `measure` may return
    # "always": cannot be deselected. "default": measured unless other groups are selected.
    # "pipeline": in the curated table, but `svdcurate.measure` needs it named. "on request":
    # measured only if it is named.
    availability: Availability = "default"
    position: int = 100  # the sort key of the group's columns; ties are sorted by group name

    @cached_property
    def numeric_columns(self) -> list[str]:
        """The names of the columns that are not strings."""
        return [name for name, column in self.columns.items() if column.dtype != "str"]

    def extract_features(self, analysis: SignalAnalysis) -> FeatureResult:
        """Call `measure`, and return its result with null for each missing or infinite value.

        Raise ValueError if it returns a column or flag that the group does not declare.
        """
        values, flags, frames = self.measure(analysis)
        if undeclared_names := (values.keys() - self.columns) | set(flags).difference(self.flags):
            raise ValueError(
                f"Undeclared columns or flags: {sorted(undeclared_names)}. "
                f"Declare them in {self.measure.__module__}.GROUP."
            )
        row = {name: values.get(name) for name in self.columns}
        has_infinity = False
        for name in self.numeric_columns:
            value = float(values.get(name, math.nan))
            if math.isinf(value):  # one such value would fail the validation of the entire table
                value = math.nan
                has_infinity = True
            row[name] = value
        if has_infinity:
            flags += (MeasurementFlag.UNDEFINED_VALUES,)
        return FeatureResult(row, flags, frames)


def select_flags[Flag: StrEnum](conditions: Mapping[Flag, bool]) -> tuple[str, ...]:
    """Return the flags whose value in `conditions` is true."""
    return tuple(flag for flag, is_set in conditions.items() if is_set)
