"""The public functions `reliability` and `change`."""

import logging
from collections.abc import Sequence
from typing import Literal, get_args

import pandas as pd

from svdcurate.analysis.visits.change import ChangeResult, compute_change
from svdcurate.analysis.visits.formatting import SYNTHETIC_NOTE
from svdcurate.analysis.visits.icc import MIN_ICC_SPEAKERS
from svdcurate.analysis.visits.loading import load_visit_data
from svdcurate.analysis.visits.plain_table import TableSource
from svdcurate.analysis.visits.reliability import (
    Between,
    ReliabilityResult,
    SpeakerSelection,
    compute_reliability,
)
from svdcurate.errors import UsageError, format_unknown_value, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath

logger = logging.getLogger(__name__)

_SHAPES = ("speakers", "groups", "model")


@wrap_os_errors()
def reliability(
    table: TableSource | None = None,
    *,
    between: Between = "visits",
    speakers: SpeakerSelection = "auto",
    utterance: str | None = None,
    release: StrPath | None = None,
    workspace: StrPath = ".",
) -> pd.DataFrame:
    """Compute each measure's test-retest reliability and its minimal detectable change.

    If the speakers have unequal numbers of visits or takes, `n_repeats` of each speaker are used:
    the number that gives the error the most degrees of freedom. These are the most frequent visit
    labels, or else the speaker's first.

    Parameters
    ----------
    table : str, path or pandas.DataFrame, optional
        A table with `speaker_id`, `visit`, optionally `take`, and a column per measure. A column
        `diagnosis` or `healthy` marks healthy speakers. By default, the clinical measures and your
        numeric columns in `release` or `workspace` are used.
    between : {"visits", "takes"}, default "visits"
        Compare the visits' means over their takes, or the takes of each speaker's first visit that
        has several.
    speakers : {"auto", "healthy", "all"}, default "auto"
        Whose values to use. Patients' visits include real change, so "auto" uses the healthy
        speakers' if 20 have two visits. Otherwise, and between takes, it uses all speakers.
    utterance : str, optional
        The utterance to analyze, such as "i_n" or "phrase". The default is the main vowel.
    release : str or path, optional
        A release's directory, ZIP archive or version.
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.

    Returns
    -------
    pandas.DataFrame
        One row per `measure`: `scale`; `n_speakers`; ICC(A,1) as `icc`, with the 95% limits
        `icc_low` and `icc_high`; the standard error of measurement `sem`; and the minimal
        detectable change `mdc95`. On the scale "log", the last two are natural logarithms, and
        `mdc95_ratio` is the detectable factor. `between`, `speakers`, `n_repeats`, `n_takes`,
        `take_sd` and `utterance` describe the data.

    Raises
    ------
    UsageError
        If an option is invalid, or fewer than three speakers have repeated values.
    TableError
        If `table` lacks a column, or has invalid values or a misspelt visit.

    References
    ----------
    McGraw & Wong (1996) for the ICC and its interval.

    Examples
    --------
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"speaker_id": [1, 2, 3] * 2, "visit": [1, 1, 1, 2, 2, 2]})
    >>> visits["cpps_db"] = [10, 14, 18, 11, 13, 18]
    >>> svdcurate.reliability(visits)[["measure", "icc", "mdc95"]].round(2)
       measure   icc  mdc95
    0  cpps_db  0.98   1.44
    """
    return analyze_reliability(table, between, speakers, utterance, release, workspace).table


@wrap_os_errors()
def change(
    table: TableSource | None = None,
    *,
    from_visit: str | int,
    to_visit: str | int,
    reliability: TableSource | None = None,
    by: str | None = None,
    utterance: str | None = None,
    shape: Literal["speakers", "groups", "model"] = "speakers",
    release: StrPath | None = None,
    workspace: StrPath = ".",
) -> pd.DataFrame:
    """Compute the change between two visits, and whether it exceeds the measurement error.

    The takes of a visit are averaged. Speakers without both visits are omitted, and counted in the
    log.

    Parameters
    ----------
    table : str, path or pandas.DataFrame, optional
        See `svdcurate.reliability`.
    from_visit, to_visit : str or int
        The visits' labels, such as "pre" and "post", or else their `visit_index`.
    reliability : str, path or pandas.DataFrame, optional
        A result of `svdcurate.reliability`, or any table with `measure` and `sem`. By default, the
        error is that of the healthy speakers with both visits. With fewer than 20, `rci` and
        `reliable` are null.
    by : str, optional
        The column that has the speakers' groups. By default, all speakers are one group.
    utterance : str, optional
        The utterance to analyze, such as "i_n" or "phrase". The default is the main vowel.
    shape : {"speakers", "groups", "model"}, default "speakers"
        The table to return.
    release : str or path, optional
        A release's directory, ZIP archive or version.
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.

    Returns
    -------
    pandas.DataFrame
        "speakers" has a row per `speaker_id` and `measure`: `before`, `after` and `difference`, in
        the measure's unit; the reliable change index `rci`, on its `scale`; `reliable`, if that is
        beyond 1.96; the `outcome`; and `sem`, which is larger for a speaker with too few takes.
        "groups" has a row per `group` and `measure`: the mean `difference` and, on the log scale,
        `ratio`, with 95% limits; `effect` (Hedges' g); the paired t-test's `p` and `p_holm`; and
        `n_better`, `n_unchanged` and `n_worse`, or `n_increased` and `n_decreased`.
        "model" has each `visit`'s difference from `from_visit` as `estimate`, on its `scale`, from
        a mixed model with a random intercept per speaker. It is empty with only two visits.

    Raises
    ------
    UsageError
        If a visit, `by` or `utterance` is unknown, or no speaker has both visits.
    TableError
        If a table lacks a column, or has invalid values or a misspelt visit.

    References
    ----------
    Jacobson & Truax (1991) for the reliable change index.

    Examples
    --------
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"speaker_id": "p01", "visit": ["pre", "post"], "cpps_db": [9, 14]})
    >>> errors = pd.DataFrame({"measure": ["cpps_db"], "sem": [1.0]})
    >>> table = svdcurate.change(visits, from_visit="pre", to_visit="post", reliability=errors)
    >>> table[["difference", "rci", "outcome"]].round(2)
       difference   rci outcome
    0         5.0  3.54  better
    """
    _validate_choice("shape", shape, _SHAPES)
    result = analyze_change(
        table, from_visit, to_visit, reliability, by, utterance, release, workspace
    )
    return getattr(result, shape)


def analyze_reliability(
    table: TableSource | None,
    between: Between,
    speakers: SpeakerSelection,
    utterance: str | None,
    release: StrPath | None,
    workspace: StrPath = ".",
) -> ReliabilityResult:
    """Return the full result of `reliability`, and log its notes."""
    _validate_choice("between", between, get_args(Between.__value__))
    _validate_choice("speakers", speakers, get_args(SpeakerSelection.__value__))
    data = load_visit_data(table, release, workspace, utterance)
    result = compute_reliability(data, between, speakers)
    if (speaker_count := result.table["n_speakers"].max()) < MIN_ICC_SPEAKERS:
        kind = "healthy speakers" if speakers == "healthy" else "speakers"
        other_choice = "takes" if between == "visits" else "visits"
        raise UsageError(
            f"The reliability between {between} needs {MIN_ICC_SPEAKERS} {kind} with repeated "
            f"{between}, and the data has {speaker_count}. Check speaker_id and visit, or pass "
            f"--between {other_choice}."
        )
    _log_notes(result.notes, synthetic=data.synthetic)
    return result


def analyze_change(
    table: TableSource | None,
    from_visit: str | int,
    to_visit: str | int,
    reliability: TableSource | None,
    by: str | None,
    utterance: str | None,
    release: StrPath | None,
    workspace: StrPath = ".",
) -> ChangeResult:
    """Return all tables of `change`, and log their notes."""
    data = load_visit_data(table, release, workspace, utterance, by)
    if by is not None and data.takes["group"].isna().all():
        raise UsageError(f"The --by column {by} is empty. Fill in each speaker's group.")
    if table is not None:  # the user's table has only labels, which may be numbers
        from_visit = str(from_visit)
        to_visit = str(to_visit)
    result = compute_change(data, from_visit, to_visit, reliability)
    _log_notes(result.notes, synthetic=result.data.synthetic)
    return result


def _validate_choice(parameter: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(format_unknown_value(f"value of {parameter}", value, choices))


def _log_notes(notes: Sequence[str], *, synthetic: bool) -> None:
    """Log the first of `notes`, which is the summary, as information, and the rest as warnings."""
    logger.info(notes[0])
    for note in notes[1:]:
        logger.warning(note)
    if synthetic:
        logger.warning(SYNTHETIC_NOTE)
