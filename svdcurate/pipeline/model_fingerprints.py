"""Fingerprints of the code that can affect a trained model."""

from functools import cache
from pathlib import Path

from svdcurate.io.fingerprint import compute_code_fingerprint, list_library_versions
from svdcurate.models.embeddings.encoder_source import compute_encoder_fingerprint
from svdcurate.models.registry import MODELS, get_declaration, is_user_estimator
from svdcurate.models.user_modules import compute_user_estimator_fingerprint
from svdcurate.workspace.paths import Workspace

_TRAINING_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "torch")


def compute_model_fingerprint(workspace: Workspace, plug_in_name: str) -> str:
    """Return a hash of the code that trains a plug-in or a user's estimator on a cohort."""
    training_module = f"{__package__}.training"
    if is_user_estimator(plug_in_name):
        estimator_fingerprint = compute_user_estimator_fingerprint(workspace, plug_in_name)
        return f"{compute_training_fingerprint(training_module)} {estimator_fingerprint}"
    plug_in_path = Path(str(MODELS.load_module(plug_in_name).__file__))
    return compute_training_fingerprint(training_module, plug_in_path)


@cache
def compute_training_fingerprint(*modules: str | Path) -> str:
    """Return a hash of `modules` and their imports, with the versions of the training libraries.

    It omits `dsp`, which affects a model only through the content of the model's inputs.
    """
    code_fingerprint = compute_code_fingerprint(*modules, excluded_package="svdcurate.dsp")
    return " ".join([code_fingerprint, *list_library_versions(_TRAINING_LIBRARIES)])


def compute_external_model_fingerprints(workspace: Workspace) -> list[str]:
    """Return hashes of what `run.models` uses outside the package: estimators and the encoder."""
    fingerprints = []
    for name in workspace.params.run.models:
        if is_user_estimator(name):
            fingerprints.append(compute_user_estimator_fingerprint(workspace, name))
        if "embeddings" in get_declaration(name).inputs:
            fingerprints.append(compute_encoder_fingerprint(workspace))
    return fingerprints
