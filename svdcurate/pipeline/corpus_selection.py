"""Detection of a workspace's corpus, and the update of params.yaml when the corpus changes."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from svdcurate.corpora.base import Corpus
from svdcurate.corpora.registry import CORPORA, detect_corpora
from svdcurate.errors import UsageError
from svdcurate.io.audio.archive import FileEntry, list_entries
from svdcurate.workspace.editing import read_editable_yaml
from svdcurate.workspace.local_paths import find_parent_mapping
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
lazy from svdcurate.corpora.detection import detect_corpora_by_table, find_table_entries


def find_corpus_by_source_name(source: str) -> Corpus | None:
    """Return the corpus that has the built-in source `source`, such as "demo", or None."""
    for corpus in CORPORA.load_all().values():
        if source.lower() in corpus.builtin_sources:
            return corpus
    return None


def select_corpus(
    source: Path | None,
    metadata: Path | None,
    current: Corpus | None,
    ignored_directories: Sequence[Path],
) -> Corpus:
    """Return the corpus that matches `source` and `metadata`, preferring `current` if it does.

    A match of a table's columns has priority over a match of file names, and a private corpus's
    layout over a public corpus's. Raise UsageError if the result is ambiguous.
    """
    if current is not None and current.pooled:
        current = None
    entries = list_entries(source, ignored_directories=ignored_directories) if source else []
    name_matches = detect_corpora([entry.name for entry in entries])
    if private_matches := [corpus for corpus in name_matches if not corpus.public]:
        return _select_private_corpus(private_matches[0], entries, metadata, current)
    if metadata is None:
        table_matches = detect_corpora_by_table(find_table_entries(entries), strict=False)
    else:
        table_matches = detect_corpora_by_table(list_entries(metadata), strict=True)
    matches = table_matches or name_matches
    if current is not None and (current in matches or not matches):
        return current

    candidates = [corpus for corpus in table_matches if corpus in name_matches] or matches
    # A clinic may use the file names of a public corpus, and must not be detected as that corpus.
    may_be_private = metadata is not None or (current is not None and not current.public)
    if len(candidates) == 1 and (table_matches or not may_be_private):
        return candidates[0]
    if current is not None and (len(candidates) > 1 or metadata is not None):
        return current
    names = [name for name, corpus in CORPORA.load_all().items() if not corpus.pooled]
    raise UsageError(
        f"Cannot detect the corpus of {source or metadata}. Specify it with --corpus: "
        f"{', '.join(names)}. A custom corpus requires --metadata, a table with "
        "the columns file and speaker_id."
    )


def _select_private_corpus(
    layout_corpus: Corpus,
    entries: Sequence[FileEntry],
    metadata: Path | None,
    current: Corpus | None,
) -> Corpus:
    """Return `layout_corpus`, whose layout `entries` have, unless the user lists them in a table.

    Without `metadata`, a private `current` corpus is kept.
    """
    if metadata is not None:
        table_matches = detect_corpora_by_table(list_entries(metadata), strict=True)
    elif current is not None and not current.public:
        return current
    else:
        # The layout's own tables are TSV files, and there may be thousands.
        tables = [entry for entry in find_table_entries(entries) if entry.suffix != ".tsv"]
        table_matches = detect_corpora_by_table(tables, strict=False)
    return next((corpus for corpus in table_matches if not corpus.public), layout_corpus)


def switch_corpus(params: Any, old_corpus: Corpus, new_corpus: Corpus) -> None:
    """Set each key of `params` that still has the default of `old_corpus` to that of `new_corpus`.

    `params` is the editable content of params.yaml, and is modified in place.
    """
    template = read_editable_yaml(TEMPLATE_DIRECTORY / "params.yaml")
    available_cohorts = dict(params["cohorts"])
    old_defaults = _get_corpus_defaults(old_corpus)
    new_defaults = _get_corpus_defaults(new_corpus)
    for key in old_defaults | new_defaults:
        section, name = find_parent_mapping(params, key)
        template_section, _ = find_parent_mapping(template, key)
        template_value = template_section[name]
        if section.get(name, template_value) == old_defaults.get(key, template_value):
            assign_value_in_place(section, name, deepcopy(new_defaults.get(key, template_value)))

    # The user may have edited only one of `cohorts` and `run.cohorts`. Define every cohort to run.
    available_cohorts |= new_corpus.params.get("cohorts", template["cohorts"])
    for name in params["run"]["cohorts"]:
        if name not in params["cohorts"] and name in available_cohorts:
            params["cohorts"][name] = deepcopy(available_cohorts[name])
    params["source"].update(corpus=new_corpus.name, metadata=None)


def _get_corpus_defaults(corpus: Corpus) -> dict[str, Any]:
    """Return the values in which the defaults of `corpus` override the template, by dotted key."""
    return {"release.title": f"Cured features of {corpus.title}", **corpus.params}


def assign_value_in_place(section: Any, name: str, value: Any) -> None:
    """Set `section[name]`, reusing existing containers to preserve YAML layout and comments."""
    existing_value = section.get(name)
    if name in section and existing_value == value:
        return
    if isinstance(existing_value, dict) and isinstance(value, dict):
        for key in list(existing_value):
            if key not in value:
                del existing_value[key]
        for key in value:
            assign_value_in_place(existing_value, key, value[key])
    elif isinstance(existing_value, list) and isinstance(value, list):
        existing_value.clear()
        existing_value.extend(value)
        if hasattr(existing_value, "fa"):  # ruamel.yaml's format attribute
            existing_value.fa.set_flow_style()
    else:
        section[name] = value
