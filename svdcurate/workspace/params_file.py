"""Reading params.yaml, and adding the keys that DVC needs in it."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from svdcurate.errors import UsageError
from svdcurate.io.files import FORMAT_VERSION, validate_format_version
from svdcurate.io.strict_model import IGNORE_UNKNOWN_KEYS, format_validation_error
from svdcurate.io.yaml import read_yaml
from svdcurate.workspace.editing import copy_key, edit_yaml, read_editable_yaml
from svdcurate.workspace.params import Params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

logger = logging.getLogger(__name__)

_TEMPLATE_PATH = TEMPLATE_DIRECTORY / "params.yaml"
# The user chooses the keys of these mappings, so an entry that was removed is not missing.
_USER_DEFINED_MAPPINGS = ("cohorts", "screening.measures")


def load_params(path: Path) -> Params:
    """Read and validate `path`, as YAML 1.2 in UTF-8 like DVC. A missing key gets its default.

    Raise UsageError with every invalid key and value. In a file of an older format, unknown keys
    are ignored, because its migration has yet to remove the obsolete ones.
    """
    content = read_yaml(path)
    validate_format_version(content if isinstance(content, dict) else {}, path)
    context = IGNORE_UNKNOWN_KEYS if content["format"] < FORMAT_VERSION else None
    try:
        return Params.model_validate(content, context=context)
    except ValidationError as error:
        raise UsageError(f"{path} is invalid:\n{format_validation_error(error)}") from error


def list_template_keys() -> list[str]:
    """Return the dotted key of every parameter in the template of params.yaml."""
    return list(_iterate_keys(read_yaml(_TEMPLATE_PATH), prefix=""))


def list_tracked_keys() -> list[str]:
    """Return the dotted keys that the stages in the template of dvc.yaml list under `params`."""
    stages = read_yaml(TEMPLATE_DIRECTORY / "dvc.yaml")["stages"].values()
    return [key for stage in stages for key in stage.get("params", [])]


def add_missing_keys(path: Path, keys: Iterable[str]) -> bool:
    """Copy the dotted `keys` missing in `path` from the template. Return whether any was."""
    content = read_yaml(path)
    missing_keys = [key for key in keys if not _contains_key(content, key)]
    if not missing_keys:
        return False
    template = read_editable_yaml(_TEMPLATE_PATH)
    with edit_yaml(path) as params:
        for key in missing_keys:
            source = template
            target = params
            for name in key.split("."):
                if name not in target:
                    copy_key(source, target, name)
                source = source[name]
                target = target[name]
    logger.info(f"Added to {path}, with default values: {', '.join(dict.fromkeys(missing_keys))}.")
    return True


def _iterate_keys(mapping: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in mapping.items():
        key = prefix + name
        if isinstance(value, dict) and value and key not in _USER_DEFINED_MAPPINGS:
            yield from _iterate_keys(value, prefix=f"{key}.")
        else:
            yield key


def _contains_key(content: Any, key: str) -> bool:
    for name in key.split("."):
        if name not in content:
            return False
        content = content[name]
    return True
