"""The public function `describe`, and the export of its tables."""

from pathlib import Path

import pandas as pd

from svdcurate.analysis.describe.formatting import (
    build_captions,
    format_markdown,
    format_paper_tables,
)
from svdcurate.analysis.describe.tables import build_paper_tables
from svdcurate.curation.workspace_query import read_current_metadata
from svdcurate.errors import UsageError, WorkspaceError, format_unknown_value, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.files import write_text
from svdcurate.io.tables.excel import write_workbook
from svdcurate.io.tables.export import export_table
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.releases.release import Release
from svdcurate.splits.summary_types import read_split_summary
from svdcurate.workspace.paths import Workspace

DESCRIPTION_SUFFIXES = (".xlsx", ".csv", ".md")


@wrap_os_errors()
def describe(
    cohort: str | None = None, *, release: StrPath | None = None, workspace: StrPath = "."
) -> dict[str, pd.DataFrame]:
    """Compute a clinical paper's tables: participants, group comparison, norms and visits.

    The takes of a visit are averaged, and each speaker is counted once, at their first visit.
    A median or an effect size requires at least five speakers. The columns in `source.columns` are
    included.

    Parameters
    ----------
    cohort : str, optional
        The cohort whose classes are compared, or whose rating is correlated with the measures. By
        default, all adult patients are compared with the healthy adults who are never patients.
    release : str or path, optional
        A release's directory, ZIP archive or version. By default, the current outputs of
        `workspace` are used.
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.

    Returns
    -------
    dict of pandas.DataFrame
        Three tables, with unrounded values. `participants` has one column per group. `comparison`
        has each measure's median and quartiles by group; `effect` (Hedges' g), adjusted for age and
        sex, with its 95% confidence interval and its `effect_scale`, linear or log; `p` and
        `p_holm`. `norms` has `median`, `p2.5` and `p97.5` by `measure`, `sex` and `age`.
        With over two classes, each is compared with the first, in `CLASS_effect`, `CLASS_p` and so
        on. A rating has Spearman's `rho` in place of `effect`. Pooled corpora are described
        separately, and every table starts with `corpus`.
        If two visits have five speakers each, a fourth table, `visits`, has `n`, `median`, `q1`,
        `q3`, `mean` and `sd` by `group`, `measure` and `visit`, or a `category` and its `count`.

    Raises
    ------
    UsageError
        If `cohort` is unknown or was skipped.
    WorkspaceError
        If `release` is not given and the workspace is missing, has not run or is out of date.

    Examples
    --------
    >>> list(svdcurate.describe("pathological", release="releases/1.0.0"))
    ['participants', 'comparison', 'norms']
    """
    if release is not None:
        data_directory = Release.open(Path(release)).directory
        features_path = data_directory / "features.parquet"
        data_hash = None
    else:
        current_workspace = Workspace.find(Path(workspace))
        data_directory = current_workspace.data_directory
        features_path = current_workspace.features_file
        data_hash = read_current_metadata(current_workspace)["content_hash"]
    curated_table = read_table(features_path)
    if cohort is None:
        return build_paper_tables(curated_table)
    split, utterances = _load_cohort_split(data_directory / "splits", cohort, data_hash)
    return build_paper_tables(curated_table, split, utterances)


def save_description(tables: dict[str, pd.DataFrame], path: Path) -> None:
    """Write the `tables` of `describe` as Markdown, CSV or Excel, by the extension of `path`.

    A workbook has both the formatted and the unrounded tables. A CSV file has the unrounded tables
    concatenated, with the table's name in the column `table`.
    """
    suffix = path.suffix.lower()
    if suffix == ".md":
        write_text(path, format_markdown(tables))
    elif suffix == ".csv":
        rows = pd.concat(tables, names=["table", None]).reset_index("table")
        export_table(rows.reset_index(drop=True), path)
    else:
        captions = pd.DataFrame(build_captions(tables).items(), columns=["sheet", "caption"])
        if "synthetic" in tables["participants"]:
            captions["caption"] = "SYNTHETIC data. " + captions["caption"]
        unrounded_tables = {
            f"{name}, unrounded": table for name, table in tables.items() if name != "participants"
        }
        write_workbook(
            format_paper_tables(tables) | {"captions": captions} | unrounded_tables, path
        )


def _load_cohort_split(
    splits_directory: Path, cohort: str, data_hash: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the split table and the utterances of `cohort`.

    `data_hash` is the content hash of the current curated table, or None for a release.
    """
    summary_paths = {
        path.stem: path for path in splits_directory.glob("*.json") if path.stem != "frozen"
    }
    if cohort not in summary_paths:
        raise UsageError(format_unknown_value("cohort", cohort, summary_paths or ["none"]))
    summary = read_split_summary(summary_paths[cohort])
    if summary["skipped"] is not None:
        raise UsageError(f"The cohort {cohort} was skipped: {summary['skipped']}.")
    split_path = summary_paths[cohort].with_suffix(".parquet")
    if read_table_metadata(split_path).get("data_hash", data_hash) != data_hash:
        raise WorkspaceError(f"The split of {cohort} is out of date. Run `svdcurate repro split`.")
    return read_table(split_path), summary["utterances"]
