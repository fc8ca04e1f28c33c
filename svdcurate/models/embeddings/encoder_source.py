"""The location and fingerprint of the encoder that `models.embedding.model` names."""

import hashlib
import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

lazy from huggingface_hub import snapshot_download

from svdcurate.errors import RemoteError, UsageError
from svdcurate.io.files import compute_file_digest
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.io.paths import is_directory
from svdcurate.models.settings import get_model_settings
from svdcurate.workspace.local_paths import HUB_MODEL_PATTERN
from svdcurate.workspace.paths import Workspace

_FILE_PATTERNS = ["*.json", "*.safetensors"]  # excludes code and pickles


def get_encoder_settings(workspace: Workspace) -> Any:
    """Return the validated section `models.embedding` of params.yaml."""
    return get_model_settings(workspace.params, "embedding")


def compute_encoder_fingerprint(workspace: Workspace) -> str:
    """Return a hash of every input of an embedding except the audio, without network access."""
    try:
        library_versions = [version(name) for name in ("transformers", "torch", "soxr")]
    except PackageNotFoundError as error:
        raise UsageError(
            "The embedding model needs optional dependencies. Install them with `pip install "
            f"'svdcurate[embedding]'`, or remove it from run.models in {workspace.params_file}."
        ) from error
    settings = get_encoder_settings(workspace)
    if re.fullmatch(HUB_MODEL_PATTERN, settings.model):
        model_ids = [settings.model]
    else:
        directory = resolve_encoder_directory(workspace)
        model_ids = [
            compute_file_digest(path)
            for pattern in _FILE_PATTERNS
            for path in sorted(directory.glob(pattern))
        ]
    code_fingerprints = [
        compute_code_fingerprint(f"svdcurate.{name}")
        for name in ("models.embeddings.encoder", "features.intervals")
    ]
    inputs = [model_ids, settings.seconds, library_versions, code_fingerprints]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def resolve_encoder_directory(workspace: Workspace) -> Path:
    """Return the encoder's directory. A Hugging Face model is downloaded to the client's cache."""
    model = get_encoder_settings(workspace).model
    if not re.fullmatch(HUB_MODEL_PATTERN, model):
        directory = workspace.resolve_path(model)
        if not is_directory(directory):
            raise UsageError(
                f"{workspace.params_file}, models.embedding.model: '{model}' is not a directory. "
                "Specify a directory, or a hub model as OWNER/NAME@COMMIT with all 40 digits of "
                "the commit."
            )
        return directory

    repository, commit = model.split("@")
    try:
        return Path(snapshot_download(repository, revision=commit, allow_patterns=_FILE_PATTERNS))
    except Exception as error:  # the client propagates the exceptions of its HTTP library
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise RemoteError(
            f"Cannot download {model}: {cause}. "
            "Check the name and the network, or set models.embedding.model to a directory."
        ) from error
