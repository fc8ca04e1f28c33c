"""Reading YAML as DVC does (version 1.2, in UTF-8) but with size limits, and writing YAML."""

import io
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from svdcurate.errors import SvdcurateError, UsageError

_MAX_ALIAS_EXPANSION = 100_000  # characters, summed over all aliases
_MAX_DEPTH = 50
_LINE_WIDTH = 1000


def read_yaml(path: Path, *, resolve_types: bool = True) -> Any:
    """Read and parse the YAML file at `path`. See `parse_yaml`."""
    return parse_yaml(read_utf8(path), path, resolve_types=resolve_types)


def read_validated_yaml_text(path: Path) -> str:
    """Return the text of `path` after checking its syntax and limits, for use by another parser."""
    text = read_utf8(path)
    parse_yaml(text, path, resolve_types=False)
    return text


def read_utf8(path: Path) -> str:
    """Return the text of `path`. Raise UsageError if it is not valid UTF-8."""
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not in UTF-8, which DVC requires. Save it with that encoding."
        ) from error


def parse_yaml(text: str, path: Path, *, resolve_types: bool = True) -> Any:
    """Parse `text`. Raise UsageError, naming `path`, if it is invalid or exceeds a limit.

    Without `resolve_types`, every scalar is a string, so that 010 keeps its leading zero.
    """
    yaml = YAML(typ="safe" if resolve_types else "base", pure=True)
    yaml.max_depth = _MAX_DEPTH + 1  # ruamel.yaml also counts the innermost scalar
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _validate_alias_expansion(root, path)
        return yaml.constructor.construct_document(root)
    except MaxDepthExceededError as error:
        raise UsageError(
            f"{path} is nested more than {_MAX_DEPTH} levels deep. Flatten it."
        ) from error
    except YAMLError as error:
        raise build_invalid_yaml_error(path, error) from error


def dump_yaml(content: Any, *, compact: bool = False) -> str:
    """Serialize `content` as YAML, preserving the order of keys.

    With `compact`, each innermost list or mapping is on one line. Otherwise the text declares YAML
    1.1, so that parsers of either version, such as pandera's and DVC's, agree on `no` and 1e-05.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None if compact else False
    yaml.width = _LINE_WIDTH
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.version = None if compact else (1, 1)
    stream = io.StringIO()
    yaml.dump(content, stream)
    return stream.getvalue()


def build_invalid_yaml_error(path: Path, error: Exception) -> SvdcurateError:
    """Return the UsageError for the parser's `error` in the file `path`."""
    return UsageError(f"{path} is not valid YAML. Fix this error:\n{error}")


def _validate_alias_expansion(root: Node, path: Path) -> None:
    """Raise UsageError if the aliases under `root` expand beyond _MAX_ALIAS_EXPANSION.

    A few kilobytes of nested aliases can expand to billions of values, so this runs on the node
    graph, before any object is constructed.
    """
    sizes: dict[Node, int] = {}
    expanded_size = 0

    def compute_size(node: Node) -> int:
        nonlocal expanded_size
        if node in sizes:
            expanded_size += sizes[node]
            if expanded_size > _MAX_ALIAS_EXPANSION:
                raise UsageError(
                    f"{path}: its aliases (*name) expand to more than {_MAX_ALIAS_EXPANSION:,} "
                    "characters. Replace them with their values."
                )
        elif isinstance(node, ScalarNode):
            sizes[node] = 1 + len(node.value)
        else:
            sizes[node] = _MAX_ALIAS_EXPANSION + 1  # an alias inside its anchor is a cycle
            is_mapping = isinstance(node, MappingNode)
            children = chain.from_iterable(node.value) if is_mapping else node.value
            sizes[node] = 1 + sum(map(compute_size, children))
        return sizes[node]

    compute_size(root)
