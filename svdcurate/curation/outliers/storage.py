"""Serializing limits as human-readable JSON that round-trips exactly."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError

from svdcurate.curation.outliers.fences import Limits
from svdcurate.errors import SvdcurateError
from svdcurate.io.files import (
    FORMAT_VERSION,
    build_corrupt_file_error,
    read_json,
    validate_format_version,
    write_json,
)
from svdcurate.io.strict_model import StrictModel, format_validation_error
from svdcurate.workspace.params import Normalization, OutlierAction, OutlierMethod, PositiveFloat

FiniteFloat = Annotated[float, Field(allow_inf_nan=False)]
NonNegativeCount = Annotated[int, Field(ge=0, lt=2**62)]

_COUNT_KEYS = ("n", "n_below", "n_above")  # the rows of Limits.counts
# The tolerances between a stored raw limit and the one computed from its normalized value.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-12


class _StoredColumn(StrictModel):
    """The JSON schema of one column's limits. An infinite limit is null."""

    lower: FiniteFloat | None
    upper: FiniteFloat | None
    lower_normalized: FiniteFloat | None
    upper_normalized: FiniteFloat | None
    centre: FiniteFloat
    scale: PositiveFloat
    signed: bool
    n: NonNegativeCount
    n_below: NonNegativeCount
    n_above: NonNegativeCount


class _StoredLimits(StrictModel):
    """The JSON schema of Limits."""

    format: int
    method: OutlierMethod
    normalization: Normalization
    width: FiniteFloat
    action: OutlierAction
    fitted_on: dict[str, Any]
    columns: dict[str, _StoredColumn]


def serialize_limits(limits: Limits) -> dict[str, Any]:
    """Convert `limits` to JSON values."""
    arrays = {
        "lower": limits.raw_lower,
        "upper": limits.raw_upper,
        "lower_normalized": limits.lower,
        "upper_normalized": limits.upper,
        "centre": limits.centre,
        "scale": limits.scale,
        "signed": limits.signed,
        **dict(zip(_COUNT_KEYS, limits.counts, strict=True)),
    }
    columns = {}
    for index, name in enumerate(limits.columns):
        columns[name] = {
            key: None if math.isinf(array[index]) else array[index].item()
            for key, array in arrays.items()
        }
    return {
        "format": FORMAT_VERSION,
        "method": limits.method,
        "normalization": limits.normalization,
        "width": limits.width,
        "action": limits.action,
        "fitted_on": limits.fitted_on,
        "columns": columns,
    }


def deserialize_limits(content: dict[str, Any], origin: object) -> Limits:
    """Parse the result of `serialize_limits`.

    Raise ReleaseError, which names `origin`, if `content` is invalid or inconsistent.
    """
    validate_format_version(content, origin)
    try:
        stored_limits = _StoredLimits.model_validate(content)
    except ValidationError as error:
        raise build_invalid_content_error(origin, error) from error
    if not stored_limits.columns and stored_limits.fitted_on.get("rows"):
        raise build_corrupt_file_error(origin, "it has no columns")

    def build_array(key: str, null_value: float = math.nan) -> Any:
        values = (getattr(column, key) for column in stored_limits.columns.values())
        return np.array([null_value if value is None else value for value in values])

    limits = Limits(
        columns=tuple(stored_limits.columns),
        method=stored_limits.method,
        normalization=stored_limits.normalization,
        width=stored_limits.width,
        action=stored_limits.action,
        centre=build_array("centre"),
        scale=build_array("scale"),
        signed=build_array("signed").astype(bool),
        lower=build_array("lower_normalized", -math.inf),
        upper=build_array("upper_normalized", math.inf),
        counts=np.array([build_array(key) for key in _COUNT_KEYS], np.int64),
        fitted_on=stored_limits.fitted_on,
    )
    is_consistent = limits.lower <= limits.upper
    for stored_values, computed_values in (
        (build_array("lower", -math.inf), limits.raw_lower),
        (build_array("upper", math.inf), limits.raw_upper),
    ):
        is_consistent &= np.isclose(
            stored_values, computed_values, rtol=_RELATIVE_TOLERANCE, atol=_ABSOLUTE_TOLERANCE
        )
    if not is_consistent.all():
        column_name = limits.columns[is_consistent.argmin()]
        raise build_corrupt_file_error(origin, f"the limits of {column_name} are inconsistent")
    return limits


def build_invalid_content_error(origin: object, error: ValidationError) -> SvdcurateError:
    """Return an error that reports the first problem in `error` as corruption of `origin`."""
    cause = format_validation_error(error, max_errors=1).strip(" .")
    return build_corrupt_file_error(origin, cause)


def save_limits(limits: Limits, path: Path) -> None:
    """Write `limits` to `path` as JSON."""
    write_json(path, serialize_limits(limits))


def load_limits(path: Path) -> Limits:
    """Read the limits in `path`. Raise ReleaseError if the file is missing or corrupt."""
    return deserialize_limits(read_json(path), path)
