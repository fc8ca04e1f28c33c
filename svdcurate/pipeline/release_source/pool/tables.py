"""Concatenating the tables of several source releases."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.info import CORPUS_SEPARATOR, CorpusInfo, PoolMember
from svdcurate.corpora.labels import LabelSet
from svdcurate.corpora.visit_labels import unify_visit_labels
from svdcurate.curation.annotations import refresh_duplicates
from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import add_detail_prefix
from svdcurate.io.console import join_words, pluralize
from svdcurate.io.tables.metadata import Provenance
from svdcurate.pipeline.release_source.pool.columns import (
    merge_column_schemas,
    separate_conflicting_columns,
)
from svdcurate.pipeline.release_source.pool.labels import merge_label_sets, translate_labels
from svdcurate.pipeline.release_source.pool.members import (
    add_prefix,
    list_members,
    select_source_corpus,
)
from svdcurate.pipeline.release_source.tables import SourceTables
from svdcurate.releases.licences import combine_licences
from svdcurate.releases.release import Release

logger = logging.getLogger(__name__)

_TABLE_NAMES = ("features", "exclusions", "indices", "sessions")
_PREFIXED_COLUMNS = ["recording_id", "session_id", "speaker_id", "duplicate_of", "site"]


def pool_tables(
    releases: Mapping[str, Release], sources: Mapping[str, SourceTables]
) -> SourceTables:
    """Return the concatenation of `sources`, which are the tables of `releases`, by name."""
    sources = separate_conflicting_columns(sources)
    corpus = _describe_pool(releases, sources)
    provenance = _merge_provenance(corpus, [tables.provenance for tables in sources.values()])
    parts = [_convert_tables(name, tables, corpus.labels) for name, tables in sources.items()]
    features, exclusions, indices, sessions = (
        pd.concat([getattr(tables, name) for tables in parts], ignore_index=True).assign(
            synthetic=provenance["synthetic"]
        )
        for name in _TABLE_NAMES
    )
    sessions["visit"] = unify_visit_labels(sessions["visit"])
    features["visit"] = features["session_id"].map(sessions.set_index("session_id")["visit"])
    if "site" in features:
        # Otherwise, the corpora without sites would form one site.
        for table in (features, sessions):
            table["site"] = table["site"].astype("str").fillna(table["corpus"])
    features = _mark_shared_recordings(features)
    return SourceTables(corpus, provenance, features, exclusions, indices, sessions)


def _describe_pool(
    releases: Mapping[str, Release], sources: Mapping[str, SourceTables]
) -> CorpusInfo:
    """Return the description of the pool, which credits every source."""
    members: dict[str, PoolMember] = {}
    for name, release in releases.items():
        members |= list_members(name, release)
    corpora = [tables.corpus for tables in sources.values()]
    credits = [member["credit"] for member in members.values() if not member["synthetic"]]
    incomplete_corpora = [
        tables.corpus for tables in sources.values() if not tables.provenance["labels_complete"]
    ]
    return CorpusInfo.from_corpus(
        select_source_corpus(list(releases.values())),
        title=_format_title(members),
        credit=" ".join(dict.fromkeys(filter(None, credits))) or None,
        licence=combine_licences([corpus.licence for corpus in corpora]),
        getting_metadata=(incomplete_corpora or corpora)[0].getting_metadata,
        labels=merge_label_sets(corpus.labels for corpus in corpora),
        columns=merge_column_schemas(sources),
        origin=f"the union of {join_words([corpus.origin for corpus in corpora])}",
        sources=[source for corpus in corpora for source in corpus.sources],
        members=members,
    )


def _format_title(members: Mapping[str, PoolMember]) -> str:
    """Return the titles of `members`, each with its name if it is ambiguous."""
    title_counts = Counter(member["title"] for member in members.values())
    titles = []
    for name, member in members.items():
        title = member["title"]
        if member["synthetic"]:
            title = f"the synthetic corpus {name}"
        elif title_counts[title] > 1:
            title += f" ({name})"
        titles.append(title)
    return join_words(titles)


def _merge_provenance(corpus: CorpusInfo, provenances: list[Provenance]) -> Provenance:
    """Return the provenance of the pool. The engines agree, as `validate_pool` has checked."""
    engine_probe: dict[str, float] = {}
    for provenance in provenances:
        engine_probe = provenance["engine_probe"] | engine_probe
    return Provenance(
        corpus=corpus.name,
        synthetic=any(provenance["synthetic"] for provenance in provenances),
        engine=provenances[0]["engine"],
        engine_probe=engine_probe,
        labels_complete=all(provenance["labels_complete"] for provenance in provenances),
    )


def _convert_tables(name: str, tables: SourceTables, labels: LabelSet) -> SourceTables:
    """Return the `tables` of the source `name` with the pool's `labels`, and with prefixed ids."""
    converted_tables = {}
    for table_name in _TABLE_NAMES:
        table = getattr(tables, table_name).copy()
        if "pathologies" in table:
            cells = table["pathologies"]
            table["pathologies"] = translate_labels(cells, tables.corpus.labels, labels)
        if not tables.corpus.members:  # the tables of a pooled release have prefixes already
            for column in table.columns.intersection(_PREFIXED_COLUMNS):
                table[column] = add_prefix(name, table[column])
            if table_name == "features":
                add_detail_prefix(table, CurationFlag.DUPLICATE, f"{name}{CORPUS_SEPARATOR}")
            if table_name in ("features", "sessions"):
                table["corpus"] = name
        elif table_name == "exclusions":
            # Each release numbers its anonymous rows from 1.
            is_anonymous = table["session_id"].isna()
            table.loc[is_anonymous, "recording_id"] = add_prefix(name, table["recording_id"])
        converted_tables[table_name] = table
    return replace(tables, **converted_tables)


def _mark_shared_recordings(features: pd.DataFrame) -> pd.DataFrame:
    """Return `features` with the recordings that occur in several corpora marked as duplicates."""
    is_shared = features.groupby("audio_hash")["corpus"].transform("nunique") > 1
    if not is_shared.any():
        return features
    shared_rows = features[is_shared]
    logger.warning(
        f"{pluralize(shared_rows['audio_hash'].nunique(), 'recording')} of "
        f"{join_words(sorted(set(shared_rows['corpus'])))} had the same samples in several "
        "corpora. Each copy is marked in duplicate_of, and is in no cohort."
    )
    return refresh_duplicates(features, shared_rows["audio_hash"])
