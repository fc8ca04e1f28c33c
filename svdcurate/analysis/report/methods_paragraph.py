"""Generation of a paper's methods section. It describes only the steps that the run performed."""

from collections.abc import Iterator
from typing import TypedDict

from svdcurate.analysis.report.citations import HOLM, list_references
from svdcurate.analysis.report.cohort_methods import describe_cohorts
from svdcurate.analysis.report.contents import ReportData
from svdcurate.analysis.report.measure_methods import describe_measures
from svdcurate.analysis.report.model_methods import (
    describe_classifiers,
    describe_regressors,
    describe_subgroups,
)
from svdcurate.analysis.report.visit_methods import describe_visits
from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import has_flag
from svdcurate.io.console import join_words, pluralize
from svdcurate.version import __version__

# By a regular expression that matches actions of corrections.csv.
_ACTION_DESCRIPTIONS = {
    "fine": "heard and left unchanged",
    "keep": "kept despite the automatic checks",
    "swap": "swapped with the electroglottograph's file",
    "trim": "trimmed",
    "pitch_range": "given another pitch range",
    "utterance": "given another utterance",
    "sex|age|speaker_id|pathologies": "given corrected speaker data",
}


class MethodsSection(TypedDict):
    """The methods section of a paper."""

    text: str  # with an empty line between topics
    references: list[str]  # the publications that the text cites


def build_methods_section(data: ReportData) -> MethodsSection:
    """Return the methods section that describes the run in `data`."""
    sentences_by_topic = (
        _describe_recordings(data),
        _describe_measures(data),
        describe_cohorts(data),
        _describe_statistics(data),
        describe_visits(data.main_recordings),
        describe_classifiers(data),
        describe_regressors(data),
        describe_subgroups(data),
    )
    paragraphs = [" ".join(sentences) for sentences in sentences_by_topic]
    text = "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
    return {"text": text, "references": [*data.credits, *list_references(text)]}


def _describe_recordings(data: ReportData) -> Iterator[str]:
    """Yield sentences on the included recordings, the exclusions and the corrections."""
    curated_table = data.curated
    yield _describe_sample(data)
    if data.corpus.sources:
        yield (
            f"We took their measures from {data.corpus.origin}, which has no audio, no dates, and "
            "ages in whole years."
        )
    if data.corpus_names:
        counts = curated_table.groupby("corpus")["speaker_id"].nunique()
        corpora = [f"{name} ({pluralize(count, 'speaker')})" for name, count in counts.items()]
        yield (
            f"We pooled {join_words(corpora)}. Diagnoses were mapped to common English names, and "
            "identical recordings were searched for across the corpora."
        )
    if span_count := curated_table.reindex(columns=["start_s"])["start_s"].count():
        yield f"Of the recordings, {span_count:,} were cut from longer files."
    reason_counts = data.exclusions["reason"].value_counts()
    if len(reason_counts):
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in reason_counts.items())
        yield f"We excluded {pluralize(reason_counts.sum(), 'further recording')} ({reasons})."
    if swap_count := has_flag(curated_table, CurationFlag.EGG_SWAPPED).sum():
        swap_count_text = pluralize(swap_count, "recording")
        yield f"In {swap_count_text}, the voice was in the electroglottograph's file."
    if duplicate_count := len(curated_table) - len(data.recordings):
        yield f"The analyses leave out {pluralize(duplicate_count, 'duplicate recording')}."

    actions = data.decisions["decisions"].dropna()
    corrections = []
    for pattern, description in _ACTION_DESCRIPTIONS.items():
        if action_count := actions.str.contains(rf"\b(?:{pattern})\b").sum():
            corrections.append(f"{pluralize(action_count, 'recording')} {description}")
    if corrections:
        yield f"The curator had {join_words(corrections)}."


def _describe_sample(data: ReportData) -> str:
    """Return the numbers of recordings, speakers and sessions, and the sample rates, as text."""
    curated_table = data.curated
    if data.provenance["synthetic"]:
        speakers = "SYNTHETIC speakers"
    else:
        speakers = f"speakers from {data.corpus.title}"
    sample_rates_khz = [
        f"{rate / 1000:g}" for rate in sorted(curated_table["sample_rate_hz"].unique())
    ]
    session_count = curated_table["session_id"].nunique()
    sessions = pluralize(session_count, "session")
    if len(data.sessions) > session_count:
        sessions += f" of the {len(data.sessions):,} in the metadata"
    return (
        f"We used {pluralize(len(curated_table), 'recording')} of "
        f"{curated_table['speaker_id'].nunique():,} "
        f"{speakers}, sampled at {join_words(sample_rates_khz, 'or')} kHz. "
        f"They come from {sessions}."
    )


def _describe_measures(data: ReportData) -> Iterator[str]:
    sources = data.corpus.sources
    measuring_version = sources[-1]["svdcurate"] if sources else __version__
    pitch_range = data.provenance["engine"]["pitch_range"]
    return describe_measures(data.curated, pitch_range, measuring_version)


def _describe_statistics(data: ReportData) -> Iterator[str]:
    if len(data.paper_tables["comparison"]):
        yield (
            "Groups were compared by regressing each measure on group, age and sex, with HC3 "
            "standard errors. Effects are Hedges' g, on the linear or the log scale, whichever had "
            "the higher Box-Cox likelihood. P-values come from the measures' rank-based normal "
            f"scores, with Holm's correction ({HOLM.key})."
        )
        if data.corpus_names:
            yield "Each corpus was analysed separately."
    if any(len(cohort.class_names) > 2 for cohort in data.cohorts.values()):
        yield "With over two classes, the measures of each were compared with those of the first."
    if data.ratings:
        yield (
            "Measures were related to a rating by Spearman's correlation, with Holm's correction "
            f"({HOLM.key})."
        )
