"""Memoized versions of YAML parsing, YAML serialization and table validation.

These pure functions account for half of a small stage's run time, and the tests call them hundreds
of times with the same input. The caches persist for the life of the process.
"""

import hashlib
import pickle
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from dvc.utils import strictyaml
from dvc.utils.serialize import _yaml as dvc_yaml

from svdcurate.features import workspace_schemas
from svdcurate.io import yaml
from svdcurate.io.tables import schema, validation
from svdcurate.io.tables.validation import expand_column_patterns, find_failures
from svdcurate.releases import build, release
from svdcurate.workspace import editing

_EMPTY_RANGE = (np.inf, -np.inf)
_valid_column_keys = set()
_valid_ranges = {}  # the lowest and the highest float that have passed, by constraint key


def _memoize(function, get_key):
    """Return `function` with a cache that is keyed by `get_key`. Each call returns a new copy."""
    pickled_results = {}

    def call_memoized_function(*arguments, **options):
        key = get_key(*arguments, **options)
        if key not in pickled_results:
            pickled_results[key] = pickle.dumps(function(*arguments, **options))
        return pickle.loads(pickled_results[key])

    return call_memoized_function


_parse_yaml = _memoize(
    yaml.parse_yaml, lambda text, _path, resolve_types=True: (text, resolve_types)
)
_dump_yaml = _memoize(yaml.dump_yaml, lambda content, compact=False: (repr(content), compact))
_parse_editable_yaml = _memoize(editing.parse_editable_yaml, lambda text: text)
_parse_dvc_yaml = _memoize(dvc_yaml.parse_yaml, lambda text, _path, typ="safe": (text, typ))


def _hash_table_and_schemas(table_path, schema_directory):
    paths = [table_path, *sorted(schema_directory.glob("*.yaml"))]
    return tuple(hashlib.sha256(path.read_bytes()).digest() for path in paths)


_verify_table = _memoize(release._verify_table, _hash_table_and_schemas)


def _get_constraint_key(column, column_schema):
    return repr((column.dtype, column_schema.nullable, column_schema.get_checks()))


def _compute_float_range(column, column_schema):
    """Return the minimum and maximum of `column`, or None if they do not decide its validity."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind != "f":
        return None
    values = column.to_numpy()
    is_missing = np.isnan(values)
    if column_schema.isin is not None or (is_missing.any() and not column_schema.nullable):
        return None
    return values[~is_missing].min(initial=np.inf), values[~is_missing].max(initial=-np.inf)


def _find_failures_in_new_columns(table, table_schema):
    """Call `find_failures` without the columns whose values have passed the same checks before.

    A float also counts as passed if a lower and a higher one have. The unique key is always
    validated, because its constraint spans several columns.
    """
    new_columns = {}
    column_keys = set()
    ranges = []
    for name, column_schema in expand_column_patterns(table_schema, list(table.columns)).items():
        column = table[name]
        constraint_key = _get_constraint_key(column, column_schema)
        if float_range := _compute_float_range(column, column_schema):
            lowest, highest = _valid_ranges.get(constraint_key, _EMPTY_RANGE)
            has_passed = lowest <= float_range[0] and float_range[1] <= highest
            ranges.append((constraint_key, *float_range))
        else:
            key = hashlib.sha256(f"{constraint_key} {column.tolist()}".encode()).digest()
            has_passed = key in _valid_column_keys
            column_keys.add(key)
        if not has_passed or name in table_schema.unique:
            new_columns[name] = column_schema.model_copy(update={"regex": False})

    failures = find_failures(table[list(new_columns)], table_schema.with_columns(new_columns))
    if failures.empty:
        _valid_column_keys.update(column_keys)
        for constraint_key, minimum, maximum in ranges:
            lowest, highest = _valid_ranges.get(constraint_key, _EMPTY_RANGE)
            _valid_ranges[constraint_key] = (min(lowest, minimum), max(highest, maximum))
    return failures


@contextmanager
def memoize_parsing_and_validation():
    """Patch the functions of svdcurate and DVC with their memoized versions."""
    with (
        patch.object(yaml, "parse_yaml", _parse_yaml),
        patch.object(schema, "parse_yaml", _parse_yaml),
        patch.object(editing, "parse_editable_yaml", _parse_editable_yaml),
        patch.object(dvc_yaml, "parse_yaml", _parse_dvc_yaml),
        patch.object(strictyaml, "parse_yaml", _parse_dvc_yaml),
        patch.object(workspace_schemas, "dump_yaml", _dump_yaml),
        patch.object(build, "dump_yaml", _dump_yaml),
        patch.object(validation, "find_failures", _find_failures_in_new_columns),
        patch.object(release, "_verify_table", _verify_table),
    ):
        yield
