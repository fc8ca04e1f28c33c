"""Extraction of entries from JSON, JSON Lines and YAML documents."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svdcurate.analysis.audit.identifiers import (
    ID_COLUMNS,
    Entry,
    is_number,
    is_recording_name,
    make_entry,
    parse_session_id,
)
from svdcurate.analysis.audit.subset_names import has_subset_or_fold, parse_subset
from svdcurate.analysis.audit.tables import COLUMN_ALIASES
from svdcurate.errors import TableError, UsageError
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.yaml import read_yaml

_YAML_SUFFIXES = (".yaml", ".yml")
_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
DOCUMENT_SUFFIXES = (".json", *_YAML_SUFFIXES, *_JSON_LINES_SUFFIXES)

MAX_LIST_BYTES = 20 << 20

_MAX_DEPTH = 50
_COLUMN_BY_KEY = {
    normalize_column_name(alias): column
    for column, aliases in COLUMN_ALIASES.items()
    for alias in (column, *aliases)
}
_SESSION_LIST_KEY = re.compile("|ids|(sessions?|recordings?|files?)(ids?)?|aufnahmeid|data|items")
_LABEL_LIST_KEY = re.compile("labels?|class(es)?|targets?|y")

type _KeyPath = tuple[str, ...]


def get_format_suffix(path: Path) -> str:
    """Return the suffix of `path` in lower case, or the inner one of a gzipped table or JSON."""
    suffix = path.suffix.lower()
    inner_suffix = Path(path.stem).suffix.lower()
    if suffix == ".gz" and inner_suffix in (".csv", ".tsv", ".json", *_JSON_LINES_SUFFIXES):
        return inner_suffix
    return suffix


def read_document_entries(path: Path) -> dict[int, Entry]:
    """Return the document's entries, numbered from 1. `key_path` joins each one's parent keys."""
    return dict(enumerate(_walk_node(_load_document(path), (), path, depth=0), 1))


def is_json_table(path: Path) -> bool:
    """Return whether `path` is a list of records or a mapping of columns, with an id column."""
    document = _load_document(path)
    if isinstance(document, dict):
        keys = [key for key, value in document.items() if _is_container(value)]
    elif isinstance(document, list) and document and isinstance(document[0], dict):
        keys = list(document[0])
    else:
        return False
    return any(_COLUMN_BY_KEY.get(normalize_column_name(key)) in ID_COLUMNS for key in keys)


def _load_document(path: Path) -> Any:
    suffix = get_format_suffix(path)
    if suffix in _YAML_SUFFIXES:
        try:
            return read_yaml(path, resolve_types=False)
        except UsageError as error:  # UsageError is for configuration, and this file is data.
            raise TableError(str(error)) from error
    content = _decompress_file(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    try:
        # JSON Lines manifests often have the suffix .json.
        if suffix in _JSON_LINES_SUFFIXES or re.match(rb"[^\n]*\}\s*\n\s*\{", content):
            return [json.loads(line) for line in content.splitlines() if line.strip()]
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise TableError(f"{path} is not valid JSON ({error}). Fix its syntax.") from error


def _decompress_file(path: Path) -> bytes:
    """Return the content of the gzip file `path`. Raise TableError above MAX_LIST_BYTES."""
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_LIST_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"{path} is not a valid gzip file ({error}). Write it again.") from error
    if len(content) > MAX_LIST_BYTES:
        raise TableError(
            f"{path} expands to over {MAX_LIST_BYTES >> 20} MB, the limit for a list. "
            "Pass the split as a single table."
        )
    return content


def _is_container(value: object) -> bool:
    return isinstance(value, list | dict)


def _has_subset_or_fold_keys(mapping: dict[str, Any]) -> bool:
    return any(_is_container(value) and has_subset_or_fold(key) for key, value in mapping.items())


def _walk_node(node: Any, keys: _KeyPath, path: Path, depth: int) -> Iterator[Entry]:
    """Yield the entries in `node`, which is nested under `keys` in the document at `path`."""
    if depth > _MAX_DEPTH:
        raise TableError(f"{path} is nested more than {_MAX_DEPTH} levels deep. Flatten it.")
    if not _is_container(node):
        return
    _validate_records(node, path)
    if isinstance(node, dict):
        entries = _walk_mapping(node, keys, path, depth)
    else:
        entries = _walk_list(node, keys, path, depth)
    key_path = "/".join(keys)
    for entry in entries:
        entry.setdefault("key_path", key_path)  # Entries of child nodes already have a key_path.
        yield entry


def _walk_mapping(node: dict[str, Any], keys: _KeyPath, path: Path, depth: int) -> Iterator[Entry]:
    if not _has_subset_or_fold_keys(node) and (entries := _parse_record(node)):
        yield from entries
        return
    for key, value in node.items():
        is_group = isinstance(value, list) or (
            isinstance(value, dict) and _has_subset_or_fold_keys(value)
        )
        # A numeric key of a group is a fold or speaker number, not a session id.
        if is_recording_name(key) or (is_number(key) and not is_group):
            yield from _parse_keyed_record(key, value)
        elif _is_container(value) and not _LABEL_LIST_KEY.fullmatch(normalize_column_name(key)):
            child_key = f"fold {key}" if is_number(key) else key
            yield from _walk_node(value, (*keys, child_key), path, depth + 1)


def _walk_list(node: list[Any], keys: _KeyPath, path: Path, depth: int) -> Iterator[Entry]:
    parent_key = keys[-1] if keys else ""
    is_session_list = has_subset_or_fold(parent_key) or _SESSION_LIST_KEY.fullmatch(
        normalize_column_name(parent_key)
    )
    for index, item in enumerate(node):
        if isinstance(item, dict):
            item_keys = keys
            if any(_is_container(value) and parse_subset(key) for key, value in item.items()):
                item_keys = (*keys, f"fold {item.get('fold', index)}")
            yield from _walk_node(item, item_keys, path, depth + 1)
        elif isinstance(item, list):
            recording_names = list(filter(is_recording_name, item))
            if len(recording_names) != 1:
                raise TableError(
                    f"{path} has nested lists, which may be rows, subsets or folds. "
                    "Put each under a key such as train or fold_1."
                )
            yield make_entry(recording_names[0])
        elif is_session_list or is_recording_name(item):
            yield make_entry(item)
        elif is_number(item):
            raise TableError(
                f"{path}: the numbers under the key {parent_key} may not be session ids. "
                "If they are, rename the key to sessions."
            )


def _validate_records(node: dict[str, Any] | list[Any], path: Path) -> None:
    """Reject a child of `node` that shares fields with sibling records but has no identifier."""
    children = node.items() if isinstance(node, dict) else enumerate(node, 1)
    record_fields: set[str] = set()
    unidentified = {}
    for key, child in children:
        if not isinstance(child, dict) or has_subset_or_fold(key):
            continue
        if _parse_record(child):
            record_fields.update(child)
        else:
            unidentified[key] = child
    for key, child in unidentified.items():
        if record_fields.intersection(child):
            raise TableError(f"{path}: entry {key} has no session id or recording name. Add one.")


def _extract_fields(record: dict[str, Any]) -> Entry:
    """Return the scalar values of `record` whose keys are in COLUMN_ALIASES, by column name."""
    fields = {}
    for key, value in record.items():
        column = _COLUMN_BY_KEY.get(normalize_column_name(key))
        if column and not _is_container(value):
            fields[column] = value
    return fields


def _parse_record(record: dict[str, Any]) -> list[Entry]:
    """Return an entry for each recording that `record` names under any key, or for its id.

    A key `speaker` is ignored, because speakers are looked up in the metadata.
    """
    fields = _extract_fields(record)
    recording_names: list[str] = []
    for value in record.values():
        items = value if isinstance(value, list) else [value]
        recording_names.extend(filter(is_recording_name, items))
    if recording_names:
        names_with_session_id = [
            name for name in recording_names if parse_session_id(name) is not None
        ]
        unique_names = dict.fromkeys(names_with_session_id or recording_names)
        return [fields | {"file": name} for name in unique_names]
    is_flat = not any(map(_is_container, record.values()))
    if "session_id" in fields or (is_flat and fields.keys() & ID_COLUMNS):
        return [fields]
    return []


def _parse_keyed_record(identifier: str, value: object) -> list[Entry]:
    """Return the entries for a mapping item whose key is a session id or a recording name."""
    entry = make_entry(identifier)
    if isinstance(value, dict):
        return _parse_record(value) or [entry | _extract_fields(value)]
    if not _is_container(value) and parse_subset(value):
        entry["split"] = value
    return [entry]
