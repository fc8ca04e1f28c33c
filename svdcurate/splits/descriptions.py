"""Descriptions of the splits for the dataset card and the report, built from their summaries."""

from svdcurate.io.console import join_words, pluralize
from svdcurate.splits.summary_types import (
    BuiltSummary,
    ClassSummary,
    PairStatistics,
    RatingSummary,
    SplitSummary,
    SubsetsSummary,
    is_rating_summary,
)


def describe_subsets(summary: SubsetsSummary) -> str:
    """Return a paragraph that describes a `summary` from `assign_subsets`."""
    sizes = ", ".join(f"{count:,} {subset}" for subset, count in summary["speakers"].items())
    sentences = [f"Each speaker has the same subset in all cohorts: {sizes}."]
    versions = summary["earlier"]
    if not versions:
        sentences.append(
            f"No earlier release constrains the subsets; they were drawn with seed "
            f"{summary['seed']}."
        )
        return " ".join(sentences)
    release_noun = "releases" if len(versions) > 1 else "release"
    seed_clause = f" with seed {summary['seed']}" if summary["drawn"] else ""
    sentences.append(
        f"Compared with the earlier {release_noun} {', '.join(versions)}: "
        f"{summary['kept']:,} kept their subset, {sum(summary['moved'].values()):,} moved, and "
        f"{summary['drawn']:,} had none and were drawn{seed_clause}."
    )
    moves = [f"{count:,} to {subset}" for subset, count in summary["moved"].items() if count]
    if moves:
        sentences.append(
            f"Those who moved ({' and '.join(moves)}) had been in several subsets, or were merged "
            "with a speaker in another subset. Earlier models may have been trained on them."
        )
    return " ".join(sentences)


def describe_cohort_split(summary: SplitSummary) -> str:
    """Return a paragraph that describes a `summary` from `build_split` or `build_rating_split`."""
    if summary["skipped"] is not None:
        return f"Skipped: {summary['skipped']}."
    if is_rating_summary(summary):
        return (
            f"{pluralize(summary['speakers'], 'speaker')} with a rating of {summary['rating']}, in "
            f"{pluralize(summary['sessions'], 'session')}, not matched. "
            + " ".join([*_describe_corpora(summary), _describe_folds(summary)])
        )
    members = summary["members"]
    sentences = [_describe_speakers(summary)]
    if control_labels := summary.get("rule", {}).get("against"):
        sentences.append(f"The controls are those with {' or '.join(control_labels)}.")
    has_named_classes = "classes" in summary
    if has_named_classes:
        sentences.append("No speaker fits two classes in any session.")
    elif not members["controls_ever_patients"]:
        sentences.append("No control is a patient in any session.")
    pairs = summary["pairs"]
    if pairs is None:
        sentences.append("They are not matched by age or sex.")
    else:
        sentences += _describe_matching(
            pairs,
            has_named_classes=has_named_classes,
            has_later_sessions=members["most_sessions"] > 1,
        )
    sentences += _describe_corpora(summary)
    incomplete_subsets = [
        subset
        for subset, balance in summary["parts"].items()
        if not all(statistics["speakers"] for statistics in balance.values())
    ]
    if incomplete_subsets:
        sentences.append(f"A class is missing from {' and '.join(incomplete_subsets)}.")
    sentences.append(_describe_folds(summary))
    return " ".join(sentences)


def _describe_speakers(summary: ClassSummary) -> str:
    members = summary["members"]
    counts = {name: group["speakers"] for name, group in summary["after_balancing"].items()}
    if "classes" in summary:
        sizes = join_words([f"{count:,} in {name}" for name, count in counts.items()])
        speakers = f"{pluralize(sum(counts.values()), 'speaker')} ({sizes})"
    else:
        cases = pluralize(counts["cases"], "case")
        speakers = f"{cases} and {pluralize(counts['controls'], 'control')}"
    min_age = members["youngest"]
    ages = "of unknown age" if min_age is None else f"aged {min_age} or more"
    max_sessions = members["most_sessions"]
    sessions = "one session" if max_sessions == 1 else f"up to {max_sessions} sessions"
    singer_count = members["singers"]
    singers = pluralize(singer_count, "known singer") if singer_count else "no known singer"
    return f"{speakers} {ages}, with {sessions} each and {singers}."


def _describe_corpora(summary: ClassSummary | RatingSummary) -> list[str]:
    """Return the sentences about pooled corpora, or none for a single corpus."""
    is_balanced = False
    if is_rating_summary(summary):
        speaker_counts = summary.get("speakers_by_corpus", {})
    else:
        is_balanced = summary.get("balance") != "none"
        speaker_counts = {
            corpus: sum(group["speakers"] for group in balance.values())
            for corpus, balance in summary.get("corpora", {}).items()
        }
    if not speaker_counts:
        return []
    sizes = join_words([f"{count:,} from {corpus}" for corpus, count in speaker_counts.items()])
    sentences = [f"The speakers are {sizes}."]
    if is_balanced:
        sentences.append("The classes are balanced within each corpus.")
    return sentences


def _describe_folds(summary: BuiltSummary) -> str:
    return f"Cross-validation has {summary['repeats']} × {summary['folds']} folds."


def _describe_matching(
    pairs: PairStatistics, *, has_named_classes: bool, has_later_sessions: bool
) -> list[str]:
    noun = "set" if has_named_classes else "pair"
    if not pairs["of_one_sex"]:
        sex_clause = "all of unknown sex"
    elif unknown_sex_count := pairs["count"] - pairs["of_one_sex"]:
        sex_clause = f"{unknown_sex_count} of unknown sex and the rest of one"
    else:
        sex_clause = "each of one sex"
    main_clause = f"They are matched in {pluralize(pairs['count'], noun)}, {sex_clause}"
    if not pairs["with_ages"]:
        return [f"{main_clause}, and not by age."]
    sentences = [f"{main_clause}, at most {pairs['largest_age_gap']:g} years apart in age."]
    if (max_date_gap := pairs["largest_date_gap"]) is not None:
        sentences.append(f"Their recordings are up to {max_date_gap:g} years apart.")
    if has_named_classes:
        sentences.append(f"The classes' mean ages are within {pairs['mean_age_gap']:.2f} years.")
    else:
        sentences.append(
            f"The cases' mean age differs by {pairs['mean_age_gap']:+.2f} years, and the case is "
            f"the older in {pairs['case_older_pct']:g}% of the pairs."
        )
    if unknown_age_count := pairs["count"] - pairs["with_ages"]:
        sentences.append(f"That excludes {pluralize(unknown_age_count, noun)} of unknown age.")
    if has_later_sessions:
        gap_format = ".2f" if has_named_classes else "+.2f"
        sentences.append(
            "That applies to their first sessions; over all sessions the mean age differs by "
            f"{pairs['mean_age_gap_of_sessions']:{gap_format}} years."
        )
    return sentences
