"""Generating dvc.yaml, schemas/ and data/README.md in a workspace.

A file is regenerated when this version generates other content than the last one did. The
generation record has the hashes of the last generated content, which distinguishes an edited file
from an outdated one. It is committed with the files, so it matches them in every clone and tag.
"""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypedDict, cast

from svdcurate.corpora.registry import CORPORA
from svdcurate.features.workspace_schemas import compose_schemas
from svdcurate.io.files import FORMAT_VERSION, read_json, write_atomically, write_json, write_text
from svdcurate.workspace.editing import (
    dump_editable_yaml,
    edit_yaml,
    parse_editable_yaml,
    read_editable_yaml,
)
from svdcurate.workspace.params import DEFAULT_CORPUS
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

logger = logging.getLogger(__name__)

RECORD_PATH = ".svdcurate/laid.json"
DATA_README_PATH = "data/README.md"
PIPELINE_PATH = "dvc.yaml"
_STAGE_PREFIX = "stages."
# Only earlier versions of dvc.yaml used these.
_OBSOLETE_PATHS = (".svdcurate/stamps", "data/source.json")


class GenerationRecord(TypedDict):
    """The hashes of the generated files, as stored in RECORD_PATH."""

    format: int
    files: dict[str, str]  # by path in the workspace
    pipeline: dict[str, str]  # by section of dvc.yaml; see `_hash_pipeline_sections`


def render_files(corpus_name: str = DEFAULT_CORPUS) -> dict[str, str]:
    """Return the text of each generated file, by its path in the workspace."""
    corpus = CORPORA.load(corpus_name)
    files = compose_schemas(corpus.id_dtype)
    templates = {
        name: (TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8")
        for name in (DATA_README_PATH, PIPELINE_PATH)
    }
    if not corpus.public:
        templates[PIPELINE_PATH] = templates[PIPELINE_PATH].replace("{push: true}", "{push: false}")
    return files | templates


def build_record(files: dict[str, str]) -> GenerationRecord:
    """Return the generation record of `files`, the result of `render_files`."""
    pipeline_text = files[PIPELINE_PATH]
    return GenerationRecord(
        format=FORMAT_VERSION,
        files=_hash_texts(files),
        pipeline=_hash_pipeline_sections(parse_editable_yaml(pipeline_text), pipeline_text),
    )


def has_current_files(root: Path, files: dict[str, str]) -> bool:
    """Return whether the workspace `root` has `files`, the result of `render_files`.

    The record also covers edited files. If it was deleted, the schemas must be unedited.
    """
    expected_hashes = _hash_texts(files)
    if (root / RECORD_PATH).exists():
        return _read_record(root)["files"] == expected_hashes
    schema_names = files.keys() - {DATA_README_PATH, PIPELINE_PATH}
    return all(
        _hash_bytes((root / name).read_bytes()) == expected_hashes[name] for name in schema_names
    )


def regenerate_files(root: Path, corpus_name: str = DEFAULT_CORPUS) -> list[str]:
    """Update the generated files in the workspace `root`, and return the paths that changed.

    An edited file is copied to NAME.edited-HASH before it is replaced. The record is written
    last, so the next call completes an interrupted one.
    """
    files = render_files(corpus_name)
    new_hashes = _hash_texts(files)
    record = _read_record(root)
    changed_names = []
    for name in record["files"] | files:
        path = root / name
        actual_hash = _hash_bytes(path.read_bytes()) if path.exists() else None
        recorded_hash = record["files"].get(name)
        new_hash = new_hashes.get(name)
        is_edited = actual_hash not in (None, recorded_hash)
        if actual_hash == new_hash or (is_edited and new_hash == recorded_hash):
            continue
        if name not in files:
            if is_edited:
                logger.warning(f"{path} is no longer used. It is kept, because it was edited.")
                continue
            path.unlink()
        elif name == PIPELINE_PATH and path.exists():
            _regenerate_pipeline(path, files[name], record["pipeline"])
        else:
            if is_edited:
                _back_up_file(path, "Your edits")
            write_text(path, files[name])
        changed_names.append(name)
    if record["files"] != new_hashes:
        for name in _OBSOLETE_PATHS:
            _delete_path(root / name)
        write_json(root / RECORD_PATH, build_record(files))
    return changed_names


def _read_record(root: Path) -> GenerationRecord:
    """Return the stored record, or an empty one, by which every outdated file counts as edited."""
    path = root / RECORD_PATH
    if not path.exists():
        return GenerationRecord(format=FORMAT_VERSION, files={}, pipeline={})
    return cast("GenerationRecord", read_json(path))


def _regenerate_pipeline(path: Path, new_text: str, recorded_hashes: dict[str, str]) -> None:
    """Write `new_text` to `path`, plus the stages and top-level keys that the user added there."""
    old_pipeline = read_editable_yaml(path)
    if not isinstance(old_pipeline, dict):
        old_pipeline = {}
    actual_hashes = _hash_pipeline_sections(old_pipeline, path.read_text(encoding="utf-8"))
    pipeline = parse_editable_yaml(new_text)
    new_hashes = _hash_pipeline_sections(pipeline, new_text)
    generated_sections = recorded_hashes | new_hashes

    edited_sections = [
        section
        for section in generated_sections
        if actual_hashes.get(section) not in (recorded_hashes.get(section), new_hashes.get(section))
    ]
    if edited_sections:
        _back_up_file(path, f"Your edits to {', '.join(edited_sections)}")

    user_sections = [section for section in actual_hashes if section not in generated_sections]
    for section in user_sections:
        if section.startswith(_STAGE_PREFIX):
            stage_name = section.removeprefix(_STAGE_PREFIX)
            pipeline["stages"][stage_name] = old_pipeline["stages"][stage_name]
        else:
            pipeline[section] = old_pipeline[section]
    _remove_obsolete_outputs(path.parent, recorded_hashes, new_hashes)
    write_text(path, dump_editable_yaml(pipeline) if user_sections else new_text)


def _remove_obsolete_outputs(
    root: Path, old_sections: Collection[str], new_sections: Collection[str]
) -> None:
    """Delete the dvc.lock entries, and the outputs in data/, of stages no longer generated.

    DVC keeps both, so the stale outputs would look current.
    """
    lock_path = root / "dvc.lock"
    if not lock_path.exists():
        return
    data_directory = (root / "data").resolve()
    with edit_yaml(lock_path) as lock:
        stages = lock.get("stages", {})
        for name in list(stages):
            base_name = name.partition("@")[0]  # a matrix stage is locked as NAME@VALUE
            was_generated = _STAGE_PREFIX + base_name in old_sections
            if not was_generated or _STAGE_PREFIX + name in new_sections:
                continue
            for output in stages.pop(name).get("outs", []):
                path = (root / output["path"]).resolve()
                if data_directory in path.parents:
                    _delete_path(path)


def _delete_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _back_up_file(path: Path, edits_description: str) -> None:
    """Copy `path` to NAME.edited-HASH in its directory, and log a warning."""
    backup_path = path.with_name(f"{path.name}.edited-{_hash_bytes(path.read_bytes())[:8]}")
    with write_atomically(backup_path) as temporary_path:
        shutil.copyfile(path, temporary_path)
    logger.warning(
        f"{path} is replaced by a newer version. {edits_description} are in {backup_path.name}."
    )


def _hash_pipeline_sections(pipeline: dict[str, Any], text: str) -> dict[str, str]:
    """Hash each top-level key of a dvc.yaml, each stage as "stages.NAME", and its "comments".

    `pipeline` is the parsed `text`. `release` and users add sections, so the hash of the entire
    file does not show whether a generated section was edited.
    """
    sections = {key: value for key, value in pipeline.items() if key != "stages"}
    for name, stage in (pipeline.get("stages") or {}).items():
        sections[f"{_STAGE_PREFIX}{name}"] = stage
    texts = {name: json.dumps(section, default=str) for name, section in sections.items()}
    texts["comments"] = "\n".join(re.findall("#.*", text))
    return _hash_texts(texts)


def _hash_texts(texts: dict[str, str]) -> dict[str, str]:
    return {name: _hash_bytes(text.encode()) for name, text in texts.items()}


def _hash_bytes(content: bytes) -> str:
    # git may check a file out with CRLF line endings, which is not an edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
