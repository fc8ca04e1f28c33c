"""The pydantic base class of configuration files, and the formatting of its validation errors."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from svdcurate.errors import format_unknown_value

IGNORE_UNKNOWN_KEYS = object()  # a `context` for `StrictModel.model_validate`


class StrictModel(BaseModel):
    """An immutable model that rejects unknown keys and does not coerce types."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, dict):
            return value
        if info.context is IGNORE_UNKNOWN_KEYS:
            return {key: item for key, item in value.items() if key in cls.model_fields}
        for key in value:
            if key not in cls.model_fields:
                raise ValueError(format_unknown_value("key", key, cls.model_fields or ["no keys"]))
        return value


def format_validation_error(error: ValidationError, max_errors: int = 10) -> str:
    """Return one indented line for each of the first `max_errors` errors, with its dotted key."""
    lines = []
    for details in error.errors()[:max_errors]:
        message = details["msg"].removeprefix("Value error, ").removesuffix(".")
        if details["type"] == "missing":
            message = "This key is missing. Add it"
        elif details["type"] == "model_type":
            message = "Expected a mapping of keys to values, or {} for an empty one"
        elif details["type"] != "value_error":
            message += f", not {details['input']!r:.60}"
        key = ".".join(map(str, details["loc"]))
        lines.append(f"  {key}: {message}." if key else f"  {message}.")
    return "\n".join(lines)
