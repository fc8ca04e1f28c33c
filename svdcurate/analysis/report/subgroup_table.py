"""The report's tables of each model's metrics by sex, age band, corpus and held-out corpus."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from svdcurate.io.types import JsonObject
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

_TITLE_BY_SEX = {"female": "Women", "male": "Men"}


@dataclass(frozen=True)
class SubgroupTable:
    """A table with a row per model and a column per group of speakers."""

    group_titles: list[str]
    rows: dict[str, dict[str, JsonObject]]  # the metrics, by model and group title


def build_subgroup_table(scores_by_model: Mapping[str, JsonObject]) -> SubgroupTable:
    """Return the out-of-fold metrics by sex, age band and corpus, from the stored scores."""
    rows = {model: dict(_iter_groups(scores["folds"])) for model, scores in scores_by_model.items()}
    return _build_table(rows)


def build_held_out_table(scores_by_model: Mapping[str, JsonObject]) -> SubgroupTable:
    """Return the metrics on each held-out corpus that was tested, from the stored scores."""
    rows = {}
    for model, scores in scores_by_model.items():
        metrics_by_corpus = scores.get("held_out_corpus", {})
        rows[model] = {name: metrics for name, metrics in metrics_by_corpus.items() if metrics}
    return _build_table(rows)


def list_untested_corpora(scores_by_model: Mapping[str, JsonObject]) -> list[str]:
    """Return a sentence for each distinct reason why a corpus was not held out."""
    sentences = [
        f"Not tested on {corpus}, since {reason}."
        for scores in scores_by_model.values()
        for corpus, reason in scores.get("held_out_corpus_unavailable", {}).items()
    ]
    return list(dict.fromkeys(sentences))


def _build_table(rows: dict[str, dict[str, JsonObject]]) -> SubgroupTable:
    """Return the table of `rows` without `majority`, whose metrics are constant."""
    rows = {model: groups for model, groups in rows.items() if model != "majority"}
    titles = [title for groups in rows.values() for title in groups]
    return SubgroupTable(list(dict.fromkeys(titles)), rows)


def _iter_groups(metrics: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """Yield the title and the metrics of each group in a model's `metrics`."""
    for sex, group in metrics.get("by_sex", {}).items():
        # A binary task stores the metrics of each sex, whatever its size.
        if "cases" in group and min(group["cases"], group["controls"]) < MIN_GROUP_SPEAKERS:
            yield _TITLE_BY_SEX[sex], {"speakers": group["cases"] + group["controls"]}
        else:
            yield _TITLE_BY_SEX[sex], group
    for band, group in metrics.get("by_age", {}).items():
        yield f"Aged {band}", group
    if len(groups := metrics.get("by_corpus", {})) > 1:
        for corpus, group in groups.items():
            yield f"In {corpus}", group
