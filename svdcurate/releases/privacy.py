"""Checks that a release and its pipeline outputs have no audio, dates, free text or identifiers."""

import re
from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd

from svdcurate.corpora.info import CORPUS_SEPARATOR, CorpusInfo
from svdcurate.corpora.labels import split_labels
from svdcurate.corpora.visit_privacy import may_be_date_or_id
from svdcurate.curation.manifest import MAX_PRIVATE_AGE
from svdcurate.curation.privacy.pseudonyms import PSEUDONYM_PATTERN, SITE_CODE_PATTERN
from svdcurate.errors import WorkspaceError
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.parquet import read_table
from svdcurate.models.registry import load_declarations
from svdcurate.releases.predictions import get_decision_only_models
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace

_RELEASE_SUFFIXES = (".parquet", ".csv", ".json", ".yaml", ".html", ".safetensors")
_OUTPUT_SUFFIXES = (*_RELEASE_SUFFIXES, ".svg", "")  # a fingerprint has no suffix
_BINARY_SUFFIXES = (".parquet", ".safetensors")
_PRIVATE_COLUMNS = {
    "file",
    "egg_file",
    "recording_date",
    "diagnosis",
    "corrected",
    "given_id",
    "given_speaker_id",
    "given_site",
    "fault",
    "exclusion",
    "unknown_labels",
    "visit_label",
    "take_label",
}
_SCORE_COLUMN_PATTERN = r"^(?:score|score_.+|prediction)$"
_DATE_PATTERN = r"\b(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4})\b"


def validate_release_privacy(directory: Path, corpus: CorpusInfo, workspace: Workspace) -> None:
    """Raise WorkspaceError if the new release in `directory` has private data."""
    if violation := _find_private_file(directory, corpus, _RELEASE_SUFFIXES, exact_ages=False):
        raise WorkspaceError(
            f"Nothing was released: {violation}. "
            "Undo any edit to data/ or schemas/, and run `svdcurate repro --force`."
        )
    if corpus.public:
        return
    sessions = read_table(workspace.sessions_file)
    _validate_no_site_names(directory, sessions)
    _validate_visit_labels(directory, sessions)
    if violation := _find_identifying_text(directory, directory, workspace):
        raise WorkspaceError(
            f"Nothing was released: {violation}. Remove it from params.yaml and from the columns "
            "in source.columns, and run `svdcurate repro`."
        )


def validate_output_privacy(directory: Path, release: Release, workspace: Workspace) -> None:
    """Raise WorkspaceError if the pipeline outputs of `release` in `directory` have private data.

    Unlike the release, the outputs of a public corpus may have exact ages.
    """
    corpus = release.corpus
    violation = _find_private_file(directory, corpus, _OUTPUT_SUFFIXES, exact_ages=corpus.public)
    # Without the manifest, as in a clone that has never run, the identifiers are unknown.
    if not violation and not corpus.public and path_exists(workspace.sessions_file):
        violation = _find_identifying_text(directory, release.directory, workspace)
    if violation:
        raise WorkspaceError(f"{violation}.")


def _find_private_file(
    directory: Path, corpus: CorpusInfo, allowed_suffixes: tuple[str, ...], *, exact_ages: bool
) -> str | None:
    """Describe the first unexpected file, private model or table with private data, if any.

    `exact_ages` is whether a table may have fractional ages.
    """
    private_model_names = {
        name for declaration in load_declarations().values() for name in declaration.private_names
    }
    for path in sorted(directory.rglob("*")):
        if not path.is_file():
            continue
        violation = None
        if path.suffix not in allowed_suffixes:
            violation = "a file type that is not allowed in a release"
        elif path.suffix == ".safetensors" and path.stem in private_model_names:
            violation = "a private model"
        elif path.suffix == ".parquet":
            violation = _find_private_data(read_table(path), corpus, exact_ages=exact_ages)
        if violation:
            return f"{path.relative_to(directory)} would contain {violation}"
    return None


def _find_identifying_text(
    directory: Path, release_directory: Path, workspace: Workspace
) -> str | None:
    """Describe the first identifying string in the text files of `directory`, if any.

    These are original ids, file names, recording dates, local paths, and the pseudonyms of speakers
    who are not in the release in `release_directory`.
    """
    sessions = read_table(workspace.sessions_file)
    private_tokens = _collect_private_tokens(release_directory, workspace, sessions)
    paths = sorted(directory.rglob("*"))
    allowed_tokens = {path.name for path in paths} | {"README.md", "manifest.json"}
    allowed_tokens |= {str(date.today()), str(datetime.now(UTC).date())}
    locations = [".", *workspace.params.source.paths.values()]
    local_paths = [workspace.resolve_path(location) for location in locations]
    for path in paths:
        if not path.is_file() or path.suffix in _BINARY_SUFFIXES:
            continue
        text = re.sub(r"base64,[\w+/=]+", "", path.read_text(encoding="utf-8"))
        violation = _find_private_token(text, private_tokens, allowed_tokens)
        if violation is None:
            violation = _find_local_path(text, local_paths)
        if violation:
            return f"{path.relative_to(directory)} would contain {violation}"
    return None


def _collect_private_tokens(
    directory: Path, workspace: Workspace, sessions: pd.DataFrame
) -> dict[str, set[str]]:
    """Return the strings that must not appear in the release, by a description of their kind."""
    released_ids = read_table(directory / "features.parquet", ["speaker_id"])["speaker_id"]
    unreleased_sessions = sessions[~sessions["speaker_id"].isin(released_ids)]
    unreleased_ids = pd.concat(unreleased_sessions[name] for name in ("speaker_id", "session_id"))
    original_ids = sessions["given_speaker_id"]
    # An id that is only a number or a word cannot be distinguished from a measurement or from text.
    is_distinctive = original_ids.str.match(r"[^\W\d].{2,}\d")
    file_paths = pd.concat(
        read_table(path, ["file"])["file"]
        for path in (workspace.recordings_file, workspace.skipped_files_file)
    )
    file_names = file_paths.str.extract(r"([\w.-]{3,}\.\w+)(?:#t=.*)?$")[0].dropna()
    return {
        "a speaker's original id": set(original_ids[is_distinctive]),
        "a file's name": set(file_names),
        "a recording date": set(sessions["recording_date"].dropna()),
        "a speaker who is not in it": set(
            unreleased_ids.str.extract(f"({PSEUDONYM_PATTERN})", expand=False).dropna()
        ),
    }


def _find_private_token(
    text: str, private_tokens: dict[str, set[str]], allowed_tokens: set[str]
) -> str | None:
    """Return a description of the first of `private_tokens` in `text`, or None if there is none."""
    tokens = {*re.findall(r"\w[\w.-]*\w", text), *re.findall(PSEUDONYM_PATTERN, text)}
    tokens -= allowed_tokens
    for description, forbidden_tokens in private_tokens.items():
        if matches := forbidden_tokens & tokens:
            return f"{description}, {min(matches)}"
    return None


def _find_local_path(text: str, local_paths: list[Path]) -> str | None:
    """Return a description of the first of `local_paths` in `text`, or None if there is none."""
    posix_text = re.sub(r"\\+", "/", text)  # JSON doubles the backslashes of a Windows path
    for path in local_paths:
        is_distinctive = len(path.parts) > 2  # unlike /data, which may match by chance
        if is_distinctive and (str(path) in text or path.as_posix() in posix_text):
            return f"the path {path}"
    return None


def _validate_no_site_names(release_directory: Path, sessions: pd.DataFrame) -> None:
    """Raise WorkspaceError if a column from `source.columns` repeats the sites' names."""
    features = read_table(release_directory / "features.parquet")
    site_names = features["session_id"].map(sessions.set_index("session_id")["given_site"])
    site_names = site_names.dropna().astype("str").str.casefold()
    extra_columns = CorpusInfo.load(release_directory / "corpus.json").columns
    for name, column in features.filter(list(extra_columns)).select_dtypes("str").items():
        if (column[site_names.index].str.casefold() == site_names).mean() > 0.5:
            raise WorkspaceError(
                f"Nothing was released: the column {name} repeats the sites' names. Remove it from "
                "source.columns in params.yaml, and run `svdcurate repro`."
            )


def _validate_visit_labels(release_directory: Path, sessions: pd.DataFrame) -> None:
    """Raise WorkspaceError if the release has a visit label that the manifest withholds."""
    labels = read_table(release_directory / "features.parquet").get("visit", pd.Series())
    if not labels.dropna().isin(sessions.get("visit", [])).all():
        raise WorkspaceError(
            "Nothing was released: the column visit has a label that may identify a speaker. "
            "Undo any edit to data/, and run `svdcurate repro --force`."
        )


def _find_private_data(table: pd.DataFrame, corpus: CorpusInfo, *, exact_ages: bool) -> str | None:
    """Return a description of the first private value or column in `table`, or None."""
    if columns := _PRIVATE_COLUMNS.intersection(table):
        return f"the column {min(columns)}"
    if "age" in table and not exact_ages and (table["age"] % 1 > 0).any():
        return "an exact age"
    if "model" in table:
        is_decision_only = table["model"].isin(get_decision_only_models(corpus))
        scores = table[is_decision_only].filter(regex=_SCORE_COLUMN_PATTERN).select_dtypes("number")
        if not scores.isin([0, 1]).all(axis=None):
            return "scores that reveal dates or sites"
    for name, column in table.select_dtypes("str").items():
        if column.drop_duplicates().str.contains(_DATE_PATTERN).any():
            return f"a date in {name}"
    has_visit_labels = "visit" in table and "visit_index" in table
    if has_visit_labels and any(map(may_be_date_or_id, table["visit"].dropna().unique())):
        return "a date or an id in visit"
    if not corpus.public and (violation := _find_unmasked_identifier(table, corpus)):
        return violation
    if "pathologies" in table:
        for cell in table["pathologies"].unique():
            if not all(corpus.labels.is_known(label) for label in split_labels(cell)):
                return "free text among the labels"
    return None


def _find_unmasked_identifier(table: pd.DataFrame, corpus: CorpusInfo) -> str | None:
    """Return a description of the first age, id or site that is not de-identified, or None."""
    if "age" in table and (table["age"] > MAX_PRIVATE_AGE).any():
        return f"an age over {MAX_PRIVATE_AGE}"
    for name in table.columns.intersection(["session_id", "speaker_id", "recording_id"]):
        ids = _select_private_values(table[name], corpus)
        if not ids.str.match(f"{PSEUDONYM_PATTERN}|unnamed-").all():
            return f"a {name} that is not a pseudonym"
    if "site" in table:
        sites = _select_private_values(table["site"], corpus)
        if not sites.str.fullmatch(SITE_CODE_PATTERN).all():
            return "a site that is not a code"
    return None


def _select_private_values(column: pd.Series, corpus: CorpusInfo) -> pd.Series:
    """Return the ids or sites in `column`. In a pool, return the private corpora's, unprefixed."""
    values = column.dropna().astype("str")
    values = values[~values.isin(list(corpus.members))]  # the site of a corpus without sites
    for name, member in corpus.members.items():
        prefix = f"{name}{CORPUS_SEPARATOR}"
        if member["public"]:
            values = values[~values.str.startswith(prefix)]
        else:
            values = values.str.removeprefix(prefix)
    return values
