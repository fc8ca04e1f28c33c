"""The stored description of a corpus. Later stages and releases read it in place of `Corpus`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

from svdcurate.corpora.base import Corpus
from svdcurate.corpora.labels import Label, LabelSet
from svdcurate.corpora.registry import CORPORA
from svdcurate.io.files import FORMAT_VERSION, read_json, validate_format_version, write_json
from svdcurate.io.tables.metadata import Provenance
from svdcurate.io.tables.schema import ColumnSchema, TableSchema
from svdcurate.workspace.params import DEFAULT_CORPUS

CORPUS_SEPARATOR = ":"  # in the ids and sites of a pool, as in svd:17
_SCALAR_FIELDS = ("name", "title", "credit", "doi", "licence", "public", "getting_metadata")


class SourceRelease(TypedDict):
    """A release from which a dataset is derived. Most keys are those of its manifest."""

    title: str
    version: str
    date: str
    creators: list[str]
    url: str | None
    sha256: str  # the checksum of its manifest
    svdcurate: str  # the version of svdcurate that built it
    missing_columns: list[str]  # the columns of the curated table that its format lacks
    licence: NotRequired[str | None]  # None reserves all rights


class PoolMember(TypedDict):
    """One corpus of a pool. `Corpus` documents most keys."""

    corpus: str  # the value of `source.corpus` with which it was measured
    title: str
    credit: str | None
    doi: str | None
    public: bool
    synthetic: bool


@dataclass(frozen=True)
class CorpusInfo:
    """The content of corpus.json. The field names are its JSON keys; `Corpus` documents them."""

    name: str
    title: str
    credit: str | None
    doi: str | None
    licence: str | None
    public: bool
    getting_metadata: str
    labels: LabelSet
    columns: dict[str, ColumnSchema] = field(default_factory=dict)  # extra columns, such as ratings
    origin: str = "a local copy"
    # Each source release, followed by its own sources. Empty if the source has the audio.
    sources: list[SourceRelease] = field(default_factory=list)
    # The corpora of a pool, by their value in the column `corpus`. Otherwise empty.
    members: dict[str, PoolMember] = field(default_factory=dict)

    @classmethod
    def from_corpus(cls, corpus: Corpus, **overrides: Any) -> Self:
        """Return the description of `corpus`, with the fields in `overrides` replaced."""
        fields = {name: getattr(corpus, name) for name in (*_SCALAR_FIELDS, "labels")}
        return cls(**(fields | overrides))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the description at `path`, or return the default corpus's if there is no file."""
        if not path.exists():  # format 1 had no such file, and supported only one corpus
            return cls.from_corpus(CORPORA.load(DEFAULT_CORPUS))
        content = read_json(path)
        validate_format_version(content, path)
        return cls(
            **{name: content[name] for name in (*_SCALAR_FIELDS, "origin")},
            labels=LabelSet(Label(**fields) for fields in content["labels"]),
            columns={name: ColumnSchema(**fields) for name, fields in content["columns"].items()},
            sources=content.get("sources", []),
            members=content.get("members", {}),
        )

    def save(self, path: Path) -> None:
        """Write the description to `path` as JSON."""
        content = {"format": FORMAT_VERSION, **vars(self)}
        content["labels"] = [label._asdict() for label in self.labels.by_name.values()]
        content["columns"] = {
            name: schema.model_dump(exclude_defaults=True) for name, schema in self.columns.items()
        }
        write_json(path, content)

    def extend_schema(self, schema: TableSchema) -> TableSchema:
        """Return `schema` with the corpus's extra columns added."""
        return schema.with_columns(schema.columns | self.columns)

    def has_real_data(self, *, synthetic: bool) -> bool:
        """Return whether a dataset that is marked `synthetic`, or not, has any real recording."""
        return not synthetic or not all(member["synthetic"] for member in self.members.values())

    def list_dois(self, *, synthetic: bool) -> list[str]:
        """Return the DOIs of the corpora whose real recordings a dataset is derived from."""
        dois = [member["doi"] for member in self.members.values() if not member["synthetic"]]
        if not synthetic:
            dois.append(self.doi)
        return list(dict.fromkeys(filter(None, dois)))

    @property
    def missing_columns(self) -> list[str]:
        """Return the columns of the curated table that are null, because a source lacks them."""
        names = [name for source in self.sources for name in source["missing_columns"]]
        return list(dict.fromkeys(names))

    @property
    def source_credits(self) -> list[str]:
        """Return a citation of each source release."""
        return [_format_citation(source) for source in self.sources]

    @property
    def incomplete_labels_message(self) -> str:
        """Return the explanation of why `sole` is unavailable with an incomplete table."""
        return (
            "a sole label needs the full metadata table, and this one may show only one label of "
            f"each session. {self.getting_metadata.removesuffix('.')}"
        )


def _format_citation(source: SourceRelease) -> str:
    year = source["date"].partition("-")[0]
    citation = f"{source['title']}, version {source['version']} ({year})"
    if source["creators"]:
        citation += f", by {'; '.join(source['creators'])}"
    if source["url"]:
        citation += f", {source['url']}"
    if "licence" in source:
        citation += f". Licence: {source['licence'] or 'all rights reserved'}"
    return f"{citation}. Manifest SHA-256: {source['sha256']}."


def get_corpus_key(provenance: Provenance) -> str:
    """Return the key of the data that a table's metadata or a release's manifest describes.

    A release constrains the splits of later data only if both have the same key.
    """
    corpus_name = provenance.get("corpus", DEFAULT_CORPUS)
    if provenance["synthetic"]:
        return f"{corpus_name} (synthetic)"
    return corpus_name
