"""The HTML representation of a loaded release in a notebook."""

from dataclasses import dataclass

from svdcurate.analysis.report.pages import render_template
from svdcurate.io.files import read_json
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.types import JsonObject
from svdcurate.models.registry import get_declaration
from svdcurate.models.tasks import create_task
from svdcurate.releases.release import Release


@dataclass(frozen=True)
class _CohortRow:
    """A cohort's row in the table of notebook.html.j2."""

    name: str
    speaker_count: int
    class_sizes: dict[str, int]  # the speaker count of each class; empty for a rating
    metric: str  # the key of the metric to display
    exploratory: bool
    voice_models: JsonObject  # the entries of metrics.json for the models that use the audio
    baselines: JsonObject  # the entries for the models that use only a confound


def render_release_summary(release: Release) -> str:
    """Return an HTML fragment on `release`. It is unstyled, to follow the notebook's theme."""
    manifest = release.manifest
    metrics = read_json(release.directory / "metrics.json")
    cohort_names = [*manifest["cohorts"], *manifest.get("rated_cohorts", [])]
    return render_template(
        "templates/notebook.html.j2",
        manifest=manifest,
        corpus_title=release.corpus.title,
        cohorts=[_build_cohort_row(release, name, metrics.get(name, {})) for name in cohort_names],
    )


def _build_cohort_row(release: Release, name: str, metrics_by_model: JsonObject) -> _CohortRow:
    split = read_table(release.directory / "splits" / f"{name}.parquet")
    balance = read_json(release.directory / "splits" / f"{name}.json").get("after_balancing", {})
    voice_models = {}
    baselines = {}
    for model, metrics in metrics_by_model.items():
        if get_declaration(model).is_confound_baseline:
            baselines[model] = metrics
        else:
            voice_models[model] = metrics
    return _CohortRow(
        name=name,
        speaker_count=split["speaker_id"].nunique(),
        class_sizes={class_name: group["speakers"] for class_name, group in balance.items()},
        metric=create_task(release.get_target(name)).headline_metric,
        exploratory=any(metrics["exploratory"] for metrics in metrics_by_model.values()),
        voice_models=voice_models,
        baselines=baselines,
    )
