"""Compatibility of written YAML with both YAML versions, and the nesting limit."""

import pytest
import yaml  # PyYAML, a dependency of DVC, reads version 1.1 as pandera does

from svdcurate.errors import UsageError
from svdcurate.features.workspace_schemas import compose_schemas
from svdcurate.io.yaml import dump_yaml, parse_yaml


def make_nested_list(depth):
    return "[" * depth + "1" + "]" * depth


def test_dump_yaml_round_trips_in_both_yaml_versions(tmp_path):
    content = {"z": ["no", "y", "1e3", "08", "1:30", "a:b", "Größe's", ""], "a": [1e-5, 10, None]}
    text = dump_yaml(content)
    assert yaml.safe_load(text) == parse_yaml(text, tmp_path) == content
    assert list(yaml.safe_load(text)) == ["z", "a"]


@pytest.mark.slow
def test_composed_schemas_parse_equally_in_both_yaml_versions(tmp_path):
    for text in compose_schemas("str").values():
        assert yaml.safe_load(text) == parse_yaml(text, tmp_path)


def test_parse_yaml_accepts_50_nesting_levels(tmp_path):
    text = make_nested_list(50)
    assert str(parse_yaml(text, tmp_path)) == text


@pytest.mark.slow
@pytest.mark.parametrize("depth", [51, 100_000])
def test_parse_yaml_rejects_more_than_50_nesting_levels(tmp_path, depth):
    with pytest.raises(UsageError, match="more than 50 levels"):
        parse_yaml(make_nested_list(depth), tmp_path)
