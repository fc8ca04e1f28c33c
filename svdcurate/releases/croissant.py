"""The Croissant metadata of a release, a machine-readable description for other tools."""

from pathlib import Path

import pyarrow.parquet as pq

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.files import compute_file_digest
from svdcurate.io.tables.schema import TableSchema
from svdcurate.io.tables.validation import expand_column_patterns
from svdcurate.io.types import JsonObject
from svdcurate.releases.card import describe_release
from svdcurate.releases.licences import get_licence_url, split_licences
from svdcurate.releases.manifest import ReleaseMetadata

_CROISSANT_URL = "http://mlcommons.org/croissant/"
_CROISSANT_TERMS = (
    "citeAs", "column", "extract", "field", "fileObject", "fileProperty", "fileSet", "format",
    "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet",
    "references", "regex", "repeated", "replace", "samplingRate", "separator", "source", "subField",
    "transform", "equivalentProperty",
)  # fmt: skip
_DATA_TYPES = {
    "Int64": "sc:Integer",
    "float64": "sc:Float",
    "boolean": "sc:Boolean",
    "str": "sc:Text",
}


def build_croissant_metadata(
    metadata: ReleaseMetadata, corpus: CorpusInfo, directory: Path, schemas: dict[str, TableSchema]
) -> JsonObject:
    """Return the content of croissant.json for the release in `directory`."""
    # The relative path and the schema of each table, by the name of its record set.
    tables = {
        name: (f"{name}.parquet", schemas[name]) for name in ("features", "exclusions", "indices")
    }
    for cohort in metadata["cohorts"]:
        tables[f"split_{cohort}"] = (f"splits/{cohort}.parquet", schemas["split"])
    for cohort in metadata["rated_cohorts"]:
        tables[f"split_{cohort}"] = (f"splits/{cohort}.parquet", schemas["rating_split"])
    return {
        "@context": {
            "@language": "en",
            "@vocab": "https://schema.org/",
            "sc": "https://schema.org/",
            "cr": _CROISSANT_URL,
            "rai": f"{_CROISSANT_URL}RAI/",
            "dct": "http://purl.org/dc/terms/",
            "conformsTo": "dct:conformsTo",
            "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
            **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
            **{term: f"cr:{term}" for term in _CROISSANT_TERMS},
        },
        "@type": "sc:Dataset",
        "conformsTo": f"{_CROISSANT_URL}1.0",
        "name": metadata["title"],
        "description": describe_release(metadata, corpus),
        "version": metadata["version"],
        "datePublished": metadata["date"],
        "license": _describe_licence(metadata["licence"]),
        **_get_url_property(metadata, corpus),
        "creator": [
            {"@type": "sc:Person", "name": name} for name in metadata["creators"] or ["Anonymous"]
        ],
        **_get_citation_properties(metadata, corpus),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": file,
                "name": file,
                "contentUrl": file,
                "encodingFormat": "application/x-parquet",
                "sha256": compute_file_digest(directory / file),
            }
            for file, _ in tables.values()
        ],
        "recordSet": [
            _build_record_set(name, directory, file, schema)
            for name, (file, schema) in tables.items()
        ],
    }


def _describe_licence(licence: str | None) -> str | list[str]:
    """Return the URL of `licence`, or its name if it has none. A pool may have several."""
    if licence is None:
        return "All rights reserved"
    descriptions = [get_licence_url(name) or name for name in split_licences(licence)]
    return descriptions if len(descriptions) > 1 else descriptions[0]


def _get_url_property(metadata: ReleaseMetadata, corpus: CorpusInfo) -> dict[str, str]:
    """Return `url`, a web page: `release.url`, or else that of the source corpus, if any."""
    if url := metadata.get("url"):
        return {"url": url}
    if corpus.doi and not metadata["synthetic"]:
        return {"url": f"https://doi.org/{corpus.doi}"}
    return {}


def _get_citation_properties(metadata: ReleaseMetadata, corpus: CorpusInfo) -> JsonObject:
    """Return `citeAs`, and `isBasedOn` for source releases and for real data that has a DOI."""
    citations = [f"{metadata['title']}, version {metadata['version']}.", *corpus.source_credits]
    origins: list[JsonObject | str] = [
        {"@type": "sc:CreativeWork", "name": source["title"], "version": source["version"]}
        for source in corpus.sources
    ]
    if corpus.credit and corpus.has_real_data(synthetic=metadata["synthetic"]):
        citations.append(corpus.credit)
    for doi in corpus.list_dois(synthetic=metadata["synthetic"]):
        origins.append(f"https://doi.org/{doi}")
    properties: JsonObject = {"citeAs": " ".join(citations)}
    if origins:
        properties["isBasedOn"] = origins if corpus.sources else origins[0]
    return properties


def _build_record_set(name: str, directory: Path, file: str, schema: TableSchema) -> JsonObject:
    """Return the record set that describes the columns of the Parquet `file`."""
    column_names = pq.read_schema(directory / file).names
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column_name}",
            "name": column_name,
            "description": f"{column.description} (unit: {column.unit})",
            "dataType": _DATA_TYPES[column.dtype],
            "source": {"fileObject": {"@id": file}, "extract": {"column": column_name}},
        }
        for column_name, column in expand_column_patterns(schema, column_names).items()
    ]
    return {
        "@type": "cr:RecordSet",
        "@id": name,
        "name": name,
        "description": schema.description,
        "field": fields,
    }
