"""The dataset card of a release, which is its README.md."""

from pathlib import Path
from typing import TypedDict

from jinja2 import Environment, StrictUndefined

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.console import join_words
from svdcurate.io.files import read_json
from svdcurate.io.markdown import escape_markdown
from svdcurate.io.types import JsonObject
from svdcurate.releases.licences import get_hub_licence_id, get_licence_url, split_licences
from svdcurate.releases.manifest import ReleaseMetadata
from svdcurate.splits.descriptions import describe_cohort_split, describe_subsets
from svdcurate.splits.summary_types import read_split_summary


class _CardContext(TypedDict):
    """The variables of card.md.j2, in addition to the keys of ReleaseMetadata."""

    corpus: CorpusInfo
    description: str
    subsets_description: str
    cohort_descriptions: dict[str, str]
    subset_files: dict[str, dict[str, str]]  # relative paths, by config name and subset
    metrics: JsonObject  # the stored scores of each cohort with classes
    ratings: JsonObject  # the stored scores of each cohort with a rating
    has_external_scores: bool  # whether the release contains tested_on.json


def describe_release(metadata: ReleaseMetadata, corpus: CorpusInfo) -> str:
    """Return a short summary of the origin and contents of a release."""
    counts = f"{metadata['recordings']:,} recordings of {metadata['speakers']:,}"
    if metadata["synthetic"] and corpus.has_real_data(synthetic=True):
        origin = (
            "Partly SYNTHETIC data, whose scores say nothing about real voices: measures of "
            f"{counts} speakers of {corpus.title}"
        )
    elif metadata["synthetic"]:
        origin = (
            "SYNTHETIC data, which says nothing about real voices: measures of "
            f"{counts} generated speakers"
        )
    else:
        origin = f"Acoustic measures of {counts} speakers of {corpus.title}"
    contents = ["outlier limits"]
    if "parts" in metadata:
        contents.append("a subset for each speaker")
    if metadata["cohorts"]:
        contents.append("speaker-disjoint splits of cohorts")
    if metadata.get("models"):
        contents.append("trained classifiers")
    version = metadata["software"]["svdcurate"]
    return f"{origin}, with {join_words(contents)}. Made with svdcurate {version}."


def render_dataset_card(
    metadata: ReleaseMetadata,
    corpus: CorpusInfo,
    directory: Path,
    subset_files: dict[str, dict[str, str]],
) -> str:
    """Return the Markdown card of the release in `directory`.

    `subset_files` has the relative path of each per-subset file, by config name and subset.
    """
    environment = Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters["escape_markdown"] = escape_markdown
    environment.globals["get_licence_url"] = get_licence_url
    environment.globals["split_licences"] = split_licences
    environment.globals["get_hub_licence_id"] = get_hub_licence_id
    environment.globals["has_held_out_scores"] = _has_held_out_scores
    template = Path(__file__).with_name("card.md.j2").read_text(encoding="utf-8")
    context = _CardContext(
        corpus=corpus,
        description=describe_release(metadata, corpus),
        subsets_description=describe_subsets(metadata["parts"]),
        cohort_descriptions={
            path.stem: describe_cohort_split(read_split_summary(path))
            for path in sorted(directory.glob("splits/*.json"))
        },
        subset_files=subset_files,
        metrics=_read_cohort_scores(directory / "scores.json"),
        ratings=_read_cohort_scores(directory / "ratings" / "scores.json"),
        has_external_scores=(directory / "tested_on.json").exists(),
    )
    return environment.from_string(template).render(metadata, **context)


def _has_held_out_scores(cohorts: JsonObject) -> bool:
    """Return whether a model in the scores of `cohorts` was tested on a held-out corpus."""
    return any(
        any(scores.get("held_out_corpus", {}).values())
        for results in cohorts.values()
        for scores in results["models"].values()
    )


def _read_cohort_scores(path: Path) -> JsonObject:
    """Return the cohorts in the scores file `path` that have a model, or none without the file."""
    if not path.exists():
        return {}
    cohorts = read_json(path)["cohorts"]
    return {name: results for name, results in cohorts.items() if results["models"]}
