"""The sentences of the methods section that describe the models and their evaluation."""

import re
from collections.abc import Iterator

from svdcurate.analysis.report.cohort_methods import describe_utterances
from svdcurate.analysis.report.contents import ReportData
from svdcurate.features.groups.quality import MIN_RELIABLE_SAMPLE_RATE_HZ
from svdcurate.io.console import join_words, pluralize
from svdcurate.models.intervals import RESAMPLE_COUNT
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS
from svdcurate.models.registry import get_declaration
from svdcurate.models.settings import get_model_settings
from svdcurate.workspace.local_paths import HUB_MODEL_PATTERN

_CONFOUND_BY_BASELINE = {
    "majority": "the size of the classes",
    "age_sex": "age and sex",
    "date": "the recording date",
    "site": "the site",
    "corpus": "the corpus",
    "room": "the background noise",
}
_TITLE_BY_GROUPING = {"by_sex": "sex", "by_age": "age band", "by_corpus": "corpus"}
_NORMALIZATION_NAMES = {"zscore": "z-score", "log": "logarithmic", "sqrt": "square-root"}


def describe_classifiers(data: ReportData) -> Iterator[str]:
    """Yield sentences on the classifiers, their inputs, the baselines and the evaluation."""
    model_names = data.classifier_names
    voice_models = [name for name in model_names if not get_declaration(name).is_confound_baseline]
    for name in voice_models:
        description = get_declaration(name).description
        yield f"The classifier {description} It was given {_describe_model_input(data, name)}."
    yield from _describe_feature_processing(data)

    confounds = [
        _CONFOUND_BY_BASELINE.get(name, name) for name in model_names if name not in voice_models
    ]
    if confounds:
        yield f"Baselines without the voice each used one of these: {'; '.join(confounds)}."
    if model_names:
        yield (
            "We report the unweighted average recall out of fold. Each fold kept its speakers on "
            "one side, with all limits, scaling and choices fitted inside it. Intervals are 95% "
            f"intervals from {RESAMPLE_COUNT:,} Bayesian bootstrap samples of speakers, extended "
            "by one least favourable speaker as in the Clopper-Pearson interval, and widened for "
            "the correlation between folds."
        )
        yield from _describe_further_metrics(data)
    if voice_models and data.tested_on:
        releases = [
            f"{transfer['corpus']} (version {transfer['version']})"
            for transfer in data.tested_on.values()
        ]
        yield (
            f"The stored models were also tested, unchanged, on {join_words(releases)}. There, "
            "patients and healthy speakers were matched in pairs by sex and by age within "
            f"{data.params.split.age_within_years:g} years, where these were known, and a "
            "baseline of age and sex alone was cross-validated on the same speakers."
        )


def _describe_model_input(data: ReportData, model_name: str) -> str:
    """Return the utterances that `model_name` uses, by cohort if the cohorts differ."""
    input_by_cohort = {
        cohort_name: describe_utterances(cohort.models[model_name]["utterances"])
        for cohort_name, cohort in data.cohorts.items()
        if model_name in cohort.models
    }
    distinct_inputs = set(input_by_cohort.values())
    if len(distinct_inputs) == 1:
        return distinct_inputs.pop()
    return "; ".join(f"{utterances} in {name}" for name, utterances in input_by_cohort.items())


def _describe_feature_processing(data: ReportData) -> Iterator[str]:
    """Yield sentences on the omitted features, the encoder and the outlier clipping."""
    model_names = data.classifier_names
    narrowband_count = (data.curated["sample_rate_hz"] < MIN_RELIABLE_SAMPLE_RATE_HZ).sum()
    if "reference" in model_names and narrowband_count:
        recordings = pluralize(narrowband_count, "recording")
        yield f"For the {recordings} under 16 kHz, reference had no CPPS and GNE."
    if "embedding" in model_names:
        encoder = get_model_settings(data.params, "embedding").model
        if not re.fullmatch(HUB_MODEL_PATTERN, encoder):
            encoder = "a local one"  # a local path must not be published
        yield f"The encoder was {encoder}."

    limits = data.params.limits
    networks = [name for name in ("mlp", "lstm") if name in model_names]
    if networks and limits.method != "none" and limits.action == "clip":
        method = "boxplot" if limits.method == "boxplot" else "standard-deviation"
        sentence = f"The inputs of {join_words(networks)} were clipped to {method} limits"
        if normalization := _NORMALIZATION_NAMES.get(limits.normalization):
            sentence += f" after {normalization} normalization"
        yield f"{sentence}."


def _describe_further_metrics(data: ReportData) -> Iterator[str]:
    """Yield sentences on the metrics of named classes and on the calibration."""
    calibrated_models: dict[str, object] = {}
    for name, cohort in data.cohorts.items():
        calibrated_models |= cohort.calibrations
        if cohort.models and not cohort.is_binary:
            yield (
                f"In {name}, the class with the highest score was predicted, chance is "
                f"{cohort.chance_uar:.2f}, and the AUC is the mean of each class against the rest."
            )
    if calibrated_models:
        yield (
            f"The calibration of {join_words(list(calibrated_models))} was assessed by the Brier "
            "score and by reliability curves over quantile bins, at each cohort's own prevalence "
            "and not at a clinic's."
        )


def describe_regressors(data: ReportData) -> Iterator[str]:
    """Yield sentences on the models of each rating, and on their metrics."""
    cohorts = [cohort for cohort in data.ratings.values() if cohort.models]
    for cohort in cohorts:
        descriptions = []
        for name, scores in cohort.models.items():
            if get_declaration(name).is_confound_baseline:
                descriptions.append(f"{name} (from {_CONFOUND_BY_BASELINE.get(name, name)} alone)")
            else:
                descriptions.append(f"{name} (from {describe_utterances(scores['utterances'])})")
        schemes = "out of fold"
        if any(scores["site_left_out"] for scores in cohort.models.values()):
            schemes += ", and with each site left out in turn"
        yield (
            f"Regression models predicted {cohort.summary['rating']} {schemes}: "
            f"{join_words(descriptions)}."
        )
    if cohorts:
        yield (
            "They were scored by R², Spearman's correlation and the mean absolute error (MAE), "
            "with 95% bootstrap intervals on the scales of log(1 - R²), Fisher's z and log(MAE)."
        )


def describe_subgroups(data: ReportData) -> Iterator[str]:
    """Yield sentences on the results by group of speakers, and on the held-out corpora."""
    scores = [
        model_scores
        for cohorts in (data.cohorts, data.ratings)
        for cohort in cohorts.values()
        for model_scores in cohort.models.values()
    ]
    groupings = [
        title
        for key, title in _TITLE_BY_GROUPING.items()
        if any(model_scores["folds"].get(key) for model_scores in scores)
    ]
    if groupings:
        yield (
            f"Out-of-fold results are also given by {join_words(groupings)}, for groups with at "
            f"least {MIN_GROUP_SPEAKERS} speakers{' per class' if data.cohorts else ''}."
        )
    if any(any(model_scores.get("held_out_corpus", {}).values()) for model_scores in scores):
        yield (
            "Each corpus with enough speakers was also held out in turn: the models were trained "
            "on the other corpora, and tested on the cohort's speakers in it."
        )
