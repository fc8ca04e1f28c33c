"""Validation of `models` and `run.models` in params.yaml against the registry of models."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, JsonValue, ValidationError, create_model

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.strict_model import StrictModel, format_validation_error
from svdcurate.models.registry import is_user_estimator, load_declarations
from svdcurate.workspace.params import Params


def parse_models_section(params: Params, params_file: Path = Path("params.yaml")) -> Any:
    """Return `params.models` as a section with an attribute per plug-in, and `estimators`.

    Omitted settings take their defaults. Raise UsageError, which names `params_file`, for an
    invalid setting or an unknown name in `run.models`.
    """
    try:
        validated_params: Any = _create_schema().model_validate({"models": params.models})
    except ValidationError as error:
        raise UsageError(f"{params_file} is invalid:\n{format_validation_error(error)}") from error
    valid_names = [*load_declarations(), *validated_params.models.estimators]
    for index, name in enumerate(params.run.models):
        if name not in valid_names:
            problem = format_unknown_value("model", name, valid_names)
            raise UsageError(f"{params_file} is invalid:\n  run.models.{index}: {problem}")
    return validated_params.models


def get_model_settings(params: Params, name: str) -> Any:
    """Return the validated settings of the plug-in or user's estimator `name`."""
    section = parse_models_section(params)
    return section.estimators[name] if is_user_estimator(name) else getattr(section, name)


@cache
def _create_schema() -> type[StrictModel]:
    """Create a schema whose only key is `models`, so that errors name the full dotted key."""
    # `class` is a keyword, and is only a name here: it is imported when the estimator is used.
    estimator_fields: dict[str, Any] = {
        "class": (Annotated[str, AfterValidator(_validate_class_path)], ...),
        "settings": (dict[str, JsonValue], {}),
    }
    estimator_schema: Any = create_model(
        "EstimatorParams", __base__=StrictModel, **estimator_fields
    )
    fields: dict[str, Any] = {
        name: (declaration.settings, Field(default_factory=declaration.settings))
        for name, declaration in load_declarations().items()
    }
    estimator_name: Any = Annotated[str, AfterValidator(_validate_estimator_name)]
    fields["estimators"] = (dict[estimator_name, estimator_schema], {})
    models_schema = create_model("ModelParams", __base__=StrictModel, **fields)
    return create_model("ModelsSection", __base__=StrictModel, models=(models_schema, ...))


def _validate_class_path(path: str) -> str:
    if "." not in path or not all(component.isidentifier() for component in path.split(".")):
        raise ValueError(f"'{path}' must include its module, as in sklearn.svm.SVC")
    return path


def _validate_estimator_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or not is_user_estimator(name):
        raise ValueError(
            f"'{name}' cannot name an estimator. Use a-z, digits and _, and not the name of a "
            "built-in model"
        )
    return name
