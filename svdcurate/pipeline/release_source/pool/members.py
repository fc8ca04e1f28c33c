"""The member corpora of a pool: their names, and the prefixes of their ids."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from svdcurate.corpora import pooled, pooled_private
from svdcurate.corpora.base import Corpus
from svdcurate.corpora.info import CORPUS_SEPARATOR, PoolMember
from svdcurate.corpora.registry import CORPORA
from svdcurate.errors import UsageError
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.parquet import read_table
from svdcurate.releases.lookup import is_release_path
from svdcurate.releases.release import Release
from svdcurate.workspace.params import CORPUS_NAME_PATTERN

_NAME_SUFFIX_LENGTH = 4


class PoolSource(NamedTuple):
    """One value of --source, among several."""

    name: str | None  # None selects the default
    path: Path
    release: Release


def open_pool_source(text: str) -> PoolSource:
    """Open the release that `text` gives as PATH or NAME=PATH. Raise UsageError if it is none."""
    name = None
    location = text
    if "=" in text and not path_exists(Path(text).expanduser()):
        name, _, location = text.partition("=")
    path = Path(location).expanduser().resolve()
    if not path_exists(path) or not is_release_path(path):
        raise UsageError(
            f"--source {text} is not a release's directory or ZIP archive. Only releases can be "
            "pooled: run `svdcurate release` in a workspace of each corpus first."
        )
    if name is not None and not re.fullmatch(CORPUS_NAME_PATTERN, name):
        raise UsageError(
            f"--source {text}: '{name}' is not a valid corpus name. Start with a-z, and use only "
            "a-z, digits and _."
        )
    return PoolSource(name, path, Release.open(path))


def name_pool_sources(
    sources: Sequence[PoolSource], current_names: Mapping[Path, str]
) -> dict[str, PoolSource]:
    """Return `sources` by unique name. `current_names` are those in params.yaml, by path.

    The default is the name of the release's corpus. If several sources have that name, it gets a
    suffix that depends on neither their paths nor their order.
    """
    chosen_names = [source.name or current_names.get(source.path) for source in sources]
    name_counts = Counter(member for source in sources for member in source.release.corpus.members)
    for source, name in zip(sources, chosen_names, strict=True):
        name_counts[name or source.release.corpus.name] += 1
    sources_by_name: dict[str, PoolSource] = {}
    for source, name in zip(sources, chosen_names, strict=True):
        if name is None:
            name = source.release.corpus.name
            if name_counts[name] > 1:
                name += f"_{_compute_name_suffix(source.release)}"
        if name in sources_by_name:
            other = sources_by_name[name]
            advice = "Name each with --source NAME=RELEASE."
            if _compute_name_suffix(other.release) == _compute_name_suffix(source.release):
                advice = "They are the same release, or versions of one dataset. Pass only one."
            raise UsageError(f"{other.path} and {source.path} both have the name {name}. {advice}")
        sources_by_name[name] = source
    return sources_by_name


def select_source_corpus(releases: Sequence[Release]) -> Corpus:
    """Return the corpus of a workspace whose source is `releases`."""
    if len(releases) == 1:
        return CORPORA.load(releases[0].corpus.name)
    if all(release.corpus.public for release in releases):
        return pooled.CORPUS
    return pooled_private.CORPUS


def list_members(name: str, release: Release) -> dict[str, PoolMember]:
    """Return the corpora that `release` adds to a pool: its own members, or itself as `name`."""
    corpus = release.corpus
    if corpus.members:
        return corpus.members
    member = PoolMember(
        corpus=corpus.name,
        title=corpus.title,
        credit=corpus.credit,
        doi=corpus.doi,
        public=corpus.public,
        synthetic=release.manifest["synthetic"],
    )
    return {name: member}


def add_prefix(name: str, values: pd.Series) -> pd.Series:
    """Return each of `values` as the text NAME:VALUE. A null stays null."""
    return f"{name}{CORPUS_SEPARATOR}" + values.astype("str")


def _compute_name_suffix(release: Release) -> str:
    """Return a short hash of the lowest speaker id, which later versions usually share."""
    speaker_ids = read_table(release.directory / "features.parquet", ["speaker_id"])["speaker_id"]
    key = f"{release.manifest['synthetic']} {speaker_ids.min()}"
    return hashlib.sha256(key.encode()).hexdigest()[:_NAME_SUFFIX_LENGTH]
