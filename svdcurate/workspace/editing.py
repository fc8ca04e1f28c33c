"""Editing a user's files, preserving comments and key order."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.tokens import CommentToken

from svdcurate.io.files import write_text
from svdcurate.io.yaml import build_invalid_yaml_error, read_validated_yaml_text


@contextmanager
def edit_yaml(path: Path) -> Iterator[Any]:
    """Yield the content of the YAML file `path`, and write it back if the block modified it."""
    content = read_editable_yaml(path)
    original_repr = repr(content)
    yield content
    if repr(content) != original_repr:
        write_text(path, dump_editable_yaml(content))


def copy_key(source: CommentedMap, target: CommentedMap, key: str) -> None:
    """Append `key` of `source` to `target`, with its value and its end-of-line comment."""
    if not target or target.fa.flow_style():
        target[key] = source[key]
        return
    following_lines = _replace_following_lines(target, next(reversed(target)), "")
    target[key] = source[key]
    if key in source.ca.items:
        target.ca.items[key] = source.ca.items[key]
    _replace_following_lines(target, key, following_lines)


def delete_key(mapping: CommentedMap, key: str) -> None:
    """Delete `key` and its end-of-line comment, and keep the comment lines that follow it."""
    keys = list(mapping)
    index = keys.index(key)
    following_lines = _replace_following_lines(mapping, key, "")
    del mapping[key]
    if not following_lines:
        return
    if index > 0:
        previous_lines = _replace_following_lines(mapping, keys[index - 1], "")
        _replace_following_lines(mapping, keys[index - 1], previous_lines + following_lines)
    elif mapping:
        mapping.yaml_key_comment_extend(
            keys[1], [None, [CommentToken(following_lines, CommentMark(0))]]
        )


def _replace_following_lines(mapping: CommentedMap, key: str, lines: str) -> str:
    """Replace the comment and blank lines after the value of `key`, and return the old ones.

    ruamel.yaml stores them in the end-of-line comment of the value's last scalar, although they
    usually describe the next key.
    """
    parent: Any = mapping
    child: Any = key
    while _is_block_collection(parent[child]):
        parent = parent[child]
        child = next(reversed(parent)) if isinstance(parent, CommentedMap) else len(parent) - 1
    tokens = parent.ca.items.setdefault(child, [None] * 4)
    index = 2 if isinstance(parent, CommentedMap) else 0  # slot of the end-of-line comment
    token = tokens[index] or CommentToken("\n", CommentMark(0))
    comment, _, old_lines = token.value.partition("\n")
    if comment or lines:
        tokens[index] = CommentToken(f"{comment}\n{lines}", CommentMark(token.column))
    else:
        tokens[index] = None
    return str(old_lines)


def _is_block_collection(value: object) -> bool:
    return (
        isinstance(value, CommentedMap | CommentedSeq) and bool(value) and not value.fa.flow_style()
    )


def append_missing_lines(path: Path, required_lines: list[str]) -> None:
    """Append each of `required_lines` that the text file `path` does not contain."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if missing_lines := [line for line in required_lines if line not in lines]:
        write_text(path, "\n".join([*lines, *missing_lines, ""]))


def read_editable_yaml(path: Path) -> Any:
    """Read the YAML file `path` with its comments. Raise UsageError if it is invalid."""
    try:
        return parse_editable_yaml(read_validated_yaml_text(path))
    except YAMLError as error:
        raise build_invalid_yaml_error(path, error) from error


def parse_editable_yaml(text: str) -> Any:
    """Parse `text` into objects that retain its comments, quotes and key order."""
    return _create_round_trip_yaml().load(text)


def dump_editable_yaml(content: Any) -> str:
    """Serialize the result of `parse_editable_yaml`, with its comments."""
    stream = io.StringIO()
    _create_round_trip_yaml().dump(content, stream)
    return stream.getvalue()


def _create_round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096  # prevents line wrapping
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml
