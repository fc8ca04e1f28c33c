"""The registry of models: the modules of `estimators/`, which define `DECLARATION`.

Validating params.yaml imports all of them, so they import numpy, pandas and torch lazily.
"""

from collections import Counter
from dataclasses import replace
from functools import cache

from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.registry import Registry
from svdcurate.models.declaration import ModelDeclaration
from svdcurate.models.target import TARGET_KINDS

MODELS = Registry[ModelDeclaration]("model", "svdcurate.models.estimators", "DECLARATION")


@cache
def load_declarations() -> dict[str, ModelDeclaration]:
    """Return the validated declarations by plug-in name, with default `names` filled in."""
    declarations = {}
    for plug_in_name, declaration in MODELS.load_all().items():
        names = declaration.names or (plug_in_name,)
        if unknown_names := sorted(set(declaration.private_names).difference(names)):
            raise UsageError(
                f"{MODELS.package}.{plug_in_name}: DECLARATION.private_names lists "
                f"{unknown_names}, but its names are {list(names)}. Fix `private_names`."
            )
        declarations[plug_in_name] = replace(declaration, names=names)
    counts = Counter(name for declaration in declarations.values() for name in declaration.names)
    if duplicates := [name for name, count in counts.items() if count > 1]:
        raise UsageError(f"Two modules in {MODELS.package} declare {duplicates[0]}. Rename one.")
    return declarations


def get_plug_in_name(model_name: str) -> str:
    """Return the name of the plug-in that declares `model_name`."""
    plug_in_names = {
        name: plug_in_name
        for plug_in_name, declaration in load_declarations().items()
        for name in declaration.names
    }
    if model_name not in plug_in_names:
        raise UsageError(format_unknown_value("model", model_name, plug_in_names))
    return plug_in_names[model_name]


def get_declaration(name: str) -> ModelDeclaration:
    """Return the declaration for the name of a model, a plug-in or a user's estimator."""
    if declaration := _find_declaration(name):
        return declaration
    description = f"{name} is a scikit-learn estimator on the voice measures."
    return ModelDeclaration(description, (name,), targets=TARGET_KINDS)


def is_user_estimator(name: str) -> bool:
    """Return whether `name` can name a user's estimator: no model or plug-in has it."""
    return _find_declaration(name) is None


def _find_declaration(name: str) -> ModelDeclaration | None:
    for plug_in_name, declaration in load_declarations().items():
        if name == plug_in_name or name in declaration.names:
            return declaration
    return None
