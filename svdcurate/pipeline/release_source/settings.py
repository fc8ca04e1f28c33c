"""The settings of a source release: copying them to params.yaml, and validating later changes."""

import json
import logging
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svdcurate.corpora.base import Corpus
from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.registry import CORPORA
from svdcurate.curation.privacy.key_policy import has_edited_corrections
from svdcurate.curation.privacy.sealed_records import RECORDS_DIRECTORY
from svdcurate.errors import UsageError
from svdcurate.io.console import format_list
from svdcurate.io.types import JsonObject
from svdcurate.models.registry import load_declarations
from svdcurate.pipeline.corpus_selection import assign_value_in_place, switch_corpus
from svdcurate.pipeline.release_source.pool.members import select_source_corpus
from svdcurate.pipeline.release_source.pool.settings import merge_settings
from svdcurate.releases.release import Release
from svdcurate.workspace.editing import read_editable_yaml
from svdcurate.workspace.params import DEFAULT_CORPUS, Params, RunParams, SourceParams
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.pulled_releases import format_init_command
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

logger = logging.getLogger(__name__)

_COPIED_KEYS = ("seed", "run", "cohorts", "split", "limits", "screening", "models")
# The keys of `source` that apply to a release. The others describe a metadata table or a download.
_RELEASE_SOURCE_KEYS = ("kind", "corpus", "location", "zenodo")
_REUSED_LIMITS_DIRECTORY = "source_limits"


def read_released_params(release: Release) -> Params:
    """Return the settings with which `release` was built."""
    return load_params(release.directory / "params.yaml")


def validate_release_options(
    source_corpus: Corpus, metadata: Path | None, corpus: str | None
) -> None:
    """Raise UsageError if --metadata or --corpus contradicts a release of `source_corpus`."""
    if metadata is not None:
        raise UsageError("The source is a release, which contains its metadata. Omit --metadata.")
    if corpus and corpus.lower() != source_corpus.name:
        raise UsageError(
            f"The source is a release of the corpus {source_corpus.name}. Omit --corpus."
        )


def require_no_corrections(workspace: Workspace, version: str, source_paths: list[Path]) -> None:
    """Raise UsageError if `workspace` has corrections or a key, which refer to another source."""
    if has_edited_corrections(workspace) or any(workspace.root.glob(f"{RECORDS_DIRECTORY}/*")):
        command = format_init_command(workspace.root, version, *source_paths)
        raise UsageError(
            f"{workspace.root} has corrections or a key for its current source, so a release "
            f"cannot replace that source. Create another workspace:\n  {command}"
        )


def copy_released_settings(releases: Mapping[str, Release], params: Any, root: Path) -> None:
    """Copy the settings of `releases` to `params`, the editable params.yaml in `root`.

    A section that differs from the corpus's default was edited by the user, and is kept.
    """
    defaults = read_editable_yaml(TEMPLATE_DIRECTORY / "params.yaml")
    source_corpus = select_source_corpus(list(releases.values()))
    switch_corpus(defaults, CORPORA.load(DEFAULT_CORPUS), source_corpus)
    released_params = [read_released_params(release) for release in releases.values()]
    released_settings = [_dump_portable_settings(released) for released in released_params]
    settings = released_settings[0]
    title = f"{released_params[0].release.title} (derived)"
    if len(releases) > 1:
        settings = merge_settings(releases, released_settings)
        title = defaults["release"]["title"]
    elif settings["limits"]["reuse"] is not None:
        (release,) = releases.values()
        # These limits were fitted on other data, so they cannot be fitted again.
        _copy_released_limits(release, root / _REUSED_LIMITS_DIRECTORY)
        settings["limits"]["reuse"] = _REUSED_LIMITS_DIRECTORY
    settings["models"] = {**defaults["models"], **settings["models"]}

    edited_keys = {key for key in _COPIED_KEYS if params.get(key, defaults[key]) != defaults[key]}
    if edited_keys & {"run", "cohorts"}:
        edited_keys |= {"run", "cohorts"}  # `run.cohorts` refers to `cohorts`
    for key in _COPIED_KEYS:
        if key not in edited_keys:
            assign_value_in_place(params, key, settings[key])
    if edited_keys:
        logger.warning(
            f"params.yaml keeps your {format_list(sorted(edited_keys))}, in place of the release's."
        )
    if params["release"]["title"] == defaults["release"]["title"]:
        params["release"]["title"] = title


def set_release_source(releases: Mapping[str, Release], params: Any) -> None:
    """Set the keys of the editable `params` that the source `releases` determine."""
    assign_value_in_place(params, "measure", _get_measure_settings(releases))
    params["source"]["kind"] = "release"
    for key, default in _get_metadata_defaults().items():
        assign_value_in_place(params["source"], key, default)


def validate_source_settings(
    workspace: Workspace, releases: Mapping[str, Release], corpus: CorpusInfo
) -> None:
    """Raise UsageError for a setting of `workspace` that needs the audio or the metadata table."""
    params = workspace.params
    if params.source.corpus != corpus.name:
        raise UsageError(
            f"{workspace.params_file}, source.corpus is {params.source.corpus}, but the release is "
            f"of the corpus {corpus.name}. Run `svdcurate init . --source RELEASE`."
        )
    required_values = {
        "measure": _get_measure_settings(releases),
        "source": _get_metadata_defaults(),
    }
    for section, values in required_values.items():
        for key, value in values.items():
            if getattr(getattr(params, section), key) != value:
                raise UsageError(
                    f"{workspace.params_file}, {section}.{key} cannot change: the source is a "
                    "release, which has neither the audio nor the metadata table. Restore "
                    f"{json.dumps(value)}, or use the recordings as the source."
                )


def _get_measure_settings(releases: Mapping[str, Release]) -> JsonObject:
    """Return the section `measure` of `releases`, which all have the same pitch range."""
    return read_released_params(releases[min(releases)]).measure.model_dump()


def _get_metadata_defaults() -> JsonObject:
    """Return the defaults of the keys of `source` that apply only to a metadata table."""
    return {
        key: field.get_default()
        for key, field in SourceParams.model_fields.items()
        if key not in _RELEASE_SOURCE_KEYS
    }


def _dump_portable_settings(released: Params) -> JsonObject:
    """Return the _COPIED_KEYS of `released`, without any class or encoder that they name."""
    settings = released.model_dump(include=set(_COPIED_KEYS))
    settings["cohorts"] = {
        name: cohort.model_dump(exclude_defaults=True) for name, cohort in released.cohorts.items()
    }
    portable_names = [
        name
        for name, declaration in load_declarations().items()
        if "embeddings" not in declaration.inputs
    ]
    settings["models"] = {
        name: values
        for name, values in released.models.items()
        if name in portable_names and values
    }
    model_names = [name for name in released.run.models if name in portable_names]
    settings["run"]["models"] = model_names or RunParams().models
    if omitted_names := [name for name in released.run.models if name not in portable_names]:
        logger.warning(
            f"run.models omits the release's {format_list(omitted_names)}: an encoder needs the "
            "audio, and an estimator class that a release names is never imported."
        )
    if released.tested_on:
        logger.warning(
            f"tested_on omits {format_list(list(released.tested_on))}: a release has no paths."
        )
    return settings


def _copy_released_limits(release: Release, directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for name in release.list_file_stems("limits", ".json"):
        shutil.copyfile(release.directory / "limits" / f"{name}.json", directory / f"{name}.json")
