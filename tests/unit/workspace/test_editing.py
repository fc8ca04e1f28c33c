"""Editing YAML without losing comments."""

import pytest

from svdcurate.workspace.editing import delete_key, dump_editable_yaml, parse_editable_yaml


@pytest.mark.parametrize("key", ["a", "b", "c"])
def test_delete_key_keeps_other_comments(key):
    entries = {"a": "  a: 1  # on a\n", "b": "  b:\n    - 2\n", "c": "  c: [3]  # on c\n"}
    text = "top:\n{a}  # after a\n{b}  # after b\n{c}\n# after c\nnext: 4\n"
    content = parse_editable_yaml(text.format_map(entries))
    delete_key(content["top"], key)
    assert dump_editable_yaml(content) == text.format_map(entries | {key: ""})
