"""The sentences of the methods section that describe the cohorts and their splits."""

from collections.abc import Iterator, Sequence

from svdcurate.analysis.report.contents import ReportData
from svdcurate.corpora.labels import LabelSet
from svdcurate.io.console import join_words, pluralize
from svdcurate.splits.summary_types import ClassSummary, SubsetsSummary
from svdcurate.utterances import PITCH_BY_UTTERANCE, VOWEL_BY_UTTERANCE
from svdcurate.workspace.params import CohortParams, SplitParams


def describe_cohorts(data: ReportData) -> Iterator[str]:
    """Yield sentences on the subsets, the cohorts' members and the cross-validation."""
    class_summaries = {name: cohort.summary for name, cohort in data.cohorts.items()}
    rating_summaries = {name: cohort.summary for name, cohort in data.ratings.items()}
    if not class_summaries and not rating_summaries:
        return
    split_params = data.params.split
    yield _describe_assignment(data.assignment_summary, is_pooled=bool(data.corpus_names))
    if class_summaries:
        yield _describe_eligibility(split_params)
        yield from _describe_matching(data)
    for name, summary in class_summaries.items():
        yield f"The cohort {name} has {_describe_members(summary, data.corpus.labels)}."
    for name, rating_summary in rating_summaries.items():
        speakers = pluralize(rating_summary["speakers"], "speaker")
        yield f"The cohort {name} has the {speakers} with a rating of {rating_summary['rating']}."

    summaries = (class_summaries | rating_summaries).values()
    fold_counts = sorted({summary["folds"] for summary in summaries})
    folds = join_words([str(count) for count in fold_counts], "or")
    repeats = "once" if split_params.repeats == 1 else f"{split_params.repeats} times"
    yield f"Cross-validation had {folds} folds, and was run {repeats}."


def describe_utterances(utterances: Sequence[str]) -> str:
    """Return `utterances` as a phrase, such as "/a/ and /i/ at low and normal pitch"."""
    pitches_by_vowel: dict[str, list[str]] = {}
    for utterance in utterances:
        if utterance in VOWEL_BY_UTTERANCE:
            vowel = f"/{VOWEL_BY_UTTERANCE[utterance]}/"
            pitches_by_vowel.setdefault(vowel, []).append(PITCH_BY_UTTERANCE[utterance])
    vowels_by_pitches: dict[str, list[str]] = {}
    for vowel, pitches in pitches_by_vowel.items():
        vowels_by_pitches.setdefault(join_words(pitches), []).append(vowel)
    phrases = [
        f"{join_words(vowels)} at {pitches} pitch" for pitches, vowels in vowels_by_pitches.items()
    ]
    if any(utterance not in VOWEL_BY_UTTERANCE for utterance in utterances):
        phrases.append("connected speech")
    return ", and ".join(phrases)


def _describe_assignment(summary: SubsetsSummary, *, is_pooled: bool) -> str:
    counts = summary["speakers"]
    if summary["earlier"] and is_pooled:
        origin = "as in the earlier releases where they had them"
    elif summary["earlier"]:
        origin = f"as in version {summary['earlier'][-1]} where it had them"
    else:
        origin = f"with seed {summary['seed']}"
    return (
        f"Speakers were assigned to training ({counts['train']:,}), validation "
        f"({counts['val']:,}) and test ({counts['test']:,}) sets, {origin}."
    )


def _describe_eligibility(params: SplitParams) -> str:
    excluded_ages = f"under {params.min_age:g}"
    if not params.singers:
        excluded_ages += " or singers"
    sessions = "one session" if params.sessions == "earliest" else "all sessions"
    return (
        f"The cohorts leave out speakers known to be {excluded_ages}, "
        f"and have {sessions} of each speaker."
    )


def _describe_matching(data: ReportData) -> Iterator[str]:
    """Yield sentences on the matching of cases to controls, and on that of named classes."""
    params = data.params.split
    is_binary = [cohort.is_binary for cohort in data.cohorts.values()]
    if not all(is_binary):
        yield "A speaker who fitted two classes of a cohort was left out of it."
    if params.balance != "matched":
        yield f"{'Cases and controls' if all(is_binary) else 'The classes'} were not matched."
        return
    if any(is_binary):
        yield (
            "Where they were known, each case's sex and age were matched by a control's, within "
            f"{params.age_within_years:g} years."
        )
    if not all(is_binary):
        yield (
            "Named classes were matched in sets of one speaker per class, by sex and by age within "
            f"{params.age_within_years:g} years where these were known. A set stayed in one fold."
        )
    if params.date_within_years is None:
        yield "They were not matched by recording date."
    else:
        yield f"Their recordings are at most {params.date_within_years:g} years apart."
    if data.corpus_names:
        yield "Speakers were matched only within a corpus."


def _describe_members(summary: ClassSummary, labels: LabelSet) -> str:
    """Return a phrase with the size and the inclusion rule of each class of a cohort."""
    rule = CohortParams.model_validate(summary["rule"])
    if rule.classes:
        text = _describe_named_classes(summary, rule, labels)
    else:
        text = _describe_cases_and_controls(summary, rule, labels)
    if rule.sex:
        text += f", all {rule.sex}"
    pairs = summary["pairs"]
    if pairs is not None and pairs["mean_age_gap"] is not None:
        bound = "at most " if rule.classes else ""
        text += f" (mean age difference {bound}{abs(pairs['mean_age_gap']):.2f} years)"
    return text


def _describe_named_classes(summary: ClassSummary, rule: CohortParams, labels: LabelSet) -> str:
    phrases = []
    for name, spellings in (rule.classes or {}).items():
        speakers = pluralize(summary["after_balancing"][name]["speakers"], "speaker")
        phrase = f"{speakers} in the class {name}"
        if (diagnoses := _format_diagnoses(spellings, labels)) != name:
            phrase += f" ({diagnoses})"
        phrases.append(phrase)
    text = join_words(phrases)
    return f"{text}, each patient with only one diagnosis" if rule.sole else text


def _describe_cases_and_controls(
    summary: ClassSummary, rule: CohortParams, labels: LabelSet
) -> str:
    cases = pluralize(summary["after_balancing"]["cases"]["speakers"], "case")
    controls = pluralize(summary["after_balancing"]["controls"]["speakers"], "control")

    case_rule = "with any voice disorder"
    if rule.labels:
        case_rule = f"with {_format_diagnoses(rule.labels, labels)}"
    if rule.sole:
        case_rule += " as their only diagnosis"
    if rule.diagnosis_contains:
        case_rule += f", described as “{rule.diagnosis_contains}”"
    control_rule = "who are healthy in every session"
    if rule.against:
        control_rule = f"with {_format_diagnoses(rule.against, labels)}"

    return f"{cases} {case_rule}, and {controls} {control_rule}"


def _format_diagnoses(names: Sequence[str], labels: LabelSet) -> str:
    """Return the English names of the labels `names`, joined by "or"."""
    english_names = [labels.get_label(labels.find_name(name) or name).english for name in names]
    return join_words(english_names, "or")
