"""Building a release directory from the outputs of a workspace.

Only the files listed here are included. They contain no audio, dates, free text or paths, and ages
are truncated to integers.
"""

import platform
import re
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version as get_installed_version
from pathlib import Path

import pandas as pd

from svdcurate.corpora.info import CorpusInfo, get_corpus_key
from svdcurate.corpora.registry import CORPORA
from svdcurate.curation.ages import truncate_ages
from svdcurate.curation.exclusions import REASONS_WITH_FIXED_DETAIL
from svdcurate.features.probe import measure_probe_signal
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.files import write_json, write_text
from svdcurate.io.tables.export import export_table
from svdcurate.io.tables.metadata import Provenance
from svdcurate.io.tables.parquet import read_table, read_table_metadata, write_table
from svdcurate.io.tables.schema import TableSchema, build_data_dictionary
from svdcurate.io.types import JsonObject
from svdcurate.io.yaml import dump_yaml
from svdcurate.models.settings import parse_models_section
from svdcurate.models.target import TARGET_KINDS, Target
from svdcurate.models.tasks import create_task, get_task
from svdcurate.reasons import ExclusionReason
from svdcurate.releases.assignments import load_split_assignments, validate_no_test_leakage
from svdcurate.releases.card import render_dataset_card
from svdcurate.releases.croissant import build_croissant_metadata
from svdcurate.releases.derived import add_source_metadata, load_source_assignments
from svdcurate.releases.licences import parse_licence
from svdcurate.releases.manifest import ReleaseMetadata, write_manifest
from svdcurate.releases.predictions import (
    list_prediction_files,
    read_predictions,
    redact_predictions,
)
from svdcurate.releases.previous import get_version_sort_key
from svdcurate.releases.privacy import validate_release_privacy
from svdcurate.splits.released_assignment import SplitAssignment
from svdcurate.splits.summary_types import (
    read_split_summary,
    read_subsets_summary,
)
from svdcurate.version import __version__
from svdcurate.workspace.local_paths import HUB_MODEL_PATTERN
from svdcurate.workspace.params import VERSION_PATTERN, Params
from svdcurate.workspace.paths import Workspace

_SCHEMA_NAMES = ("features", "exclusions", "indices")
_LIBRARIES = (
    "dvc", "numba", "numpy", "pandas", "pandera", "pyarrow", "scikit-learn", "scipy", "soundfile",
    "soxr", "torch",
)  # fmt: skip


@dataclass
class _TableWriter:
    """Writes the tables of a release as Parquet and CSV, and as one Parquet file per subset."""

    directory: Path
    schemas: dict[str, TableSchema]
    provenance: Provenance
    # The relative path of each per-subset file, by Hugging Face config name and subset.
    subset_files: dict[str, dict[str, str]] = field(default_factory=dict)

    def write_table(self, table: pd.DataFrame, name: str, schema_name: str) -> None:
        """Write `table` to the relative path `name`, with its ages truncated to integers."""
        schema = self.schemas[schema_name]
        if "age" in table:
            table = truncate_ages(table)
        table = write_table(table, self.directory / f"{name}.parquet", schema, **self.provenance)
        export_table(table, self.directory / f"{name}.csv")
        if "split" not in table:
            return
        # Hugging Face `datasets` needs one file per subset.
        config_name = name.replace("splits/", "split_")
        for subset, row_indices in table.groupby("split").indices.items():
            file = f"by_part/{config_name}/{subset}.parquet"
            write_table(table.take(row_indices), self.directory / file, schema, **self.provenance)
            self.subset_files.setdefault(config_name, {})[subset] = file


def build_release(workspace: Workspace, version: str, directory: Path) -> None:
    """Write the release `version` of `workspace` to `directory`.

    Raise WorkspaceError, before the manifest is written, if it would leak test data or private
    data.
    """
    params = workspace.params
    provenance = _read_provenance(workspace)
    corpus = CorpusInfo.load(workspace.corpus_file)
    released_assignments = load_split_assignments(workspace, get_corpus_key(provenance))
    licence = corpus.licence
    if params.release.licence is not None:
        licence = parse_licence(params.release.licence, str(workspace.params_file))
    schemas = _load_schemas(workspace, corpus)
    writer = _TableWriter(directory, schemas, provenance)

    speaker_subsets = read_table(workspace.split_assignment_file, ["speaker_id", "split"])
    recordings = read_table(workspace.features_file, ["speaker_id"])
    recordings = recordings.merge(speaker_subsets, how="left")
    # A private corpus may disclose only the ids of the speakers in the feature table.
    disclosable_ids = None if corpus.public else recordings["speaker_id"]
    _write_dataset_tables(workspace, writer, recordings["split"], disclosable_ids)
    summaries = {
        name: read_split_summary(workspace.get_split_summary_file(name))
        for name in params.run.cohorts
    }
    class_cohorts = [
        name for name in params.classification_cohorts if not summaries[name]["skipped"]
    ]
    rating_cohorts = [name for name in params.rating_cohorts if not summaries[name]["skipped"]]
    all_cohorts = [*class_cohorts, *rating_cohorts]
    for cohort in all_cohorts:
        _write_cohort_tables(workspace, writer, cohort, corpus)
    for name, source_path in _list_files_to_copy(workspace, all_cohorts).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source_path, directory / name)
    write_text(directory / "params.yaml", dump_yaml(_dump_redacted_params(params)))
    _write_schemas(directory, schemas)

    title = params.release.title
    if provenance["synthetic"]:
        title += " (SYNTHETIC)"
    probe_settings = MeasurementSettings.parse(pitch_range=params.measure.pitch_range)
    metadata: ReleaseMetadata = {
        "title": title,
        "version": version,
        "base": _find_base_version(released_assignments, version),
        "date": datetime.now(UTC).date().isoformat(),
        "creators": params.release.creators,
        "licence": licence,
        "url": params.release.url,
        "recordings": len(recordings),
        "speakers": recordings["speaker_id"].nunique(),
        "cohorts": class_cohorts,
        "rated_cohorts": rating_cohorts,
        "targets": {name: get_task(params.cohorts[name]).target.to_dict() for name in all_cohorts},
        "models": sorted({path.stem for path in directory.glob("models/*/*")}),
        "parts": read_subsets_summary(workspace.split_assignment_summary_file),
        **provenance,
        "engine_probe": measure_probe_signal(probe_settings),
        "software": _get_software_versions(),
    }
    metadata = add_source_metadata(metadata, corpus, workspace)
    source_assignments = load_source_assignments(workspace)
    validate_no_test_leakage(directory, all_cohorts, [*source_assignments, *released_assignments])
    validate_release_privacy(directory, corpus, workspace)
    card = render_dataset_card(metadata, corpus, directory, writer.subset_files)
    write_text(directory / "README.md", card)
    croissant_metadata = build_croissant_metadata(metadata, corpus, directory, schemas)
    write_json(directory / "croissant.json", croissant_metadata)
    write_manifest(directory, metadata)


def _read_provenance(workspace: Workspace) -> Provenance:
    table_metadata = read_table_metadata(workspace.features_file)
    return Provenance(
        corpus=table_metadata["corpus"],
        synthetic=table_metadata["synthetic"],
        engine=table_metadata["engine"],
        labels_complete=table_metadata["labels_complete"],
    )


def _load_schemas(workspace: Workspace, corpus: CorpusInfo) -> dict[str, TableSchema]:
    """Return the schemas of the released tables, by name."""
    schemas = {name: workspace.load_schema(name) for name in _SCHEMA_NAMES}
    schemas["features"] = corpus.extend_schema(schemas["features"])
    for kind in TARGET_KINDS:
        task = create_task(Target(kind))
        schemas[task.split_schema] = workspace.load_schema(task.split_schema)
        schemas[task.predictions_schema] = task.build_released_schema(
            workspace.load_schema(task.predictions_schema), schemas[task.split_schema]
        )
    return schemas


def _write_schemas(directory: Path, schemas: dict[str, TableSchema]) -> None:
    """Write each of `schemas`, and the data dictionary of them all."""
    for name, schema in schemas.items():
        text = dump_yaml(schema.model_dump(exclude_defaults=True))
        write_text(directory / "schemas" / f"{name}.yaml", text)
    data_dictionary = pd.DataFrame(build_data_dictionary(schemas.values()))
    export_table(data_dictionary, directory / "dictionary.csv")


def _write_dataset_tables(
    workspace: Workspace, writer: _TableWriter, subsets: pd.Series, speaker_ids: pd.Series | None
) -> None:
    """Write the features with their `subsets`, the redacted exclusions, and the indices."""
    features = read_table(workspace.features_file).assign(split=subsets)
    writer.write_table(features, "features", "features")
    exclusions = _redact_exclusions(read_table(workspace.exclusions_file), speaker_ids)
    writer.write_table(exclusions, "exclusions", "exclusions")
    writer.write_table(read_table(workspace.indices_file), "indices", "indices")


def _write_cohort_tables(
    workspace: Workspace, writer: _TableWriter, cohort: str, corpus: CorpusInfo
) -> None:
    """Write the split of `cohort`, and its predictions if there are any."""
    task = get_task(workspace.params.cohorts[cohort])
    split = read_table(workspace.get_split_file(cohort))
    writer.write_table(split, f"splits/{cohort}", task.split_schema)
    if list_prediction_files(workspace, cohort):
        predictions = redact_predictions(task, read_predictions(workspace, cohort), corpus)
        writer.write_table(
            task.build_released_predictions(predictions, split),
            f"{task.predictions_directory}/{cohort}",
            task.predictions_schema,
        )


def _list_files_to_copy(workspace: Workspace, cohorts: list[str]) -> dict[str, Path]:
    """Return the workspace files that are released unchanged, by their path in the release."""
    files = {
        "corpus.json": workspace.corpus_file,
        "metrics.json": workspace.metrics_file,
        "scores.json": workspace.details_file,
        "report.html": workspace.report_file,
        "methods.json": workspace.methods_file,
    }
    if workspace.params.tested_on:
        files["tested_on.json"] = workspace.tested_on_file
    if workspace.params.rating_cohorts:
        files["ratings/scores.json"] = workspace.rating_scores_file
    for cohort in workspace.params.run.cohorts:
        files[f"splits/{cohort}.json"] = workspace.get_split_summary_file(cohort)
    for name in ("screening", *cohorts):
        files[f"limits/{name}.json"] = workspace.get_limits_file(name)
    for cohort in cohorts:
        for model in workspace.params.run.models:
            for path in workspace.get_models_directory(cohort, model).glob("*.safetensors"):
                files[f"models/{cohort}/{path.name}"] = path
    return files


def _find_base_version(released_assignments: list[SplitAssignment], version: str) -> str | None:
    """Return the highest released version below `version`, or None if there is none."""
    for assignment in reversed(released_assignments):
        if get_version_sort_key(assignment.version) < get_version_sort_key(version):
            return assignment.version
    return None


def _get_software_versions() -> dict[str, str]:
    versions = {"svdcurate": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        versions[library] = get_installed_version(library)
    return versions


def _redact_exclusions(exclusions: pd.DataFrame, speaker_ids: pd.Series | None) -> pd.DataFrame:
    """Return `exclusions` without the ids and free text that may identify a person.

    A file name, a decoder's message or a user's reason may each contain a name. If `speaker_ids` is
    given, the ids of all other speakers are removed too.
    """
    is_withdrawn = exclusions["reason"] == ExclusionReason.WITHDRAWN
    is_anonymous = exclusions["session_id"].isna() | is_withdrawn
    if speaker_ids is not None:
        is_anonymous |= ~exclusions["speaker_id"].isin(speaker_ids)
    has_fixed_detail = exclusions["reason"].isin(REASONS_WITH_FIXED_DETAIL)
    exclusions = exclusions.assign(
        session_id=exclusions["session_id"].mask(is_anonymous),
        speaker_id=exclusions["speaker_id"].mask(is_anonymous),
        detail=exclusions["detail"].where(has_fixed_detail, ""),
    )
    # Sort before numbering, so that the placeholder ids do not follow the order of the names.
    exclusions = exclusions.sort_values(["reason", "utterance"], kind="stable")
    placeholder_ids = "unnamed-" + is_anonymous[exclusions.index].cumsum().astype("str")
    recording_ids = exclusions["recording_id"].mask(is_anonymous, placeholder_ids)
    return exclusions.assign(recording_id=recording_ids)


def _dump_redacted_params(params: Params) -> JsonObject:
    """Return `params` as a dict, with each local path replaced by a description."""
    content = params.model_dump(exclude={"workers"})
    content["models"] = parse_models_section(params).model_dump()
    location = params.source.location
    if isinstance(location, dict):
        location = dict.fromkeys(location, "a local copy")
    elif location not in CORPORA.load(params.source.corpus).builtin_sources:
        location = "a local copy"
    content["source"] = {"corpus": params.source.corpus, "location": location}
    content["tested_on"] = dict.fromkeys(params.tested_on, "a local release")
    reused_limits = params.limits.reuse
    if reused_limits is not None and not re.fullmatch(VERSION_PATTERN, reused_limits):
        content["limits"]["reuse"] = "a local folder"
    embedding = content["models"]["embedding"]
    if not re.fullmatch(HUB_MODEL_PATTERN, embedding["model"]):
        embedding["model"] = "a local folder"
    return content
