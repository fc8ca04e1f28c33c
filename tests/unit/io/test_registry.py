import sys

import pytest

from svdcurate.errors import UsageError
from svdcurate.features.registry import FEATURE_GROUPS
from svdcurate.io import fingerprint
from svdcurate.io.registry import Registry

PACKAGE = "example_plug_ins"


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """Create an importable package with two plug-ins and a private module."""
    directory = tmp_path / PACKAGE
    (directory / "second").mkdir(parents=True)
    (directory / "__init__.py").touch()
    (directory / "first.py").write_text("VALUE = 1")
    (directory / "second/__init__.py").write_text("VALUE = 2")
    (directory / "_private.py").write_text("VALUE = 3")
    monkeypatch.syspath_prepend(tmp_path)
    yield directory
    for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
        del sys.modules[name]


def test_load_all_finds_public_modules_and_subpackages(package_directory):
    assert Registry("example", PACKAGE, "VALUE").load_all() == {"first": 1, "second": 2}


def test_load_imports_only_the_requested_plug_in(package_directory):
    assert Registry("example", PACKAGE, "VALUE").load("first") == 1
    assert f"{PACKAGE}.second" not in sys.modules


def test_load_suggests_a_valid_name(package_directory):
    with pytest.raises(UsageError, match="Did you mean 'first'"):
        Registry("example", PACKAGE, "VALUE").load("frist")


def test_module_without_the_attribute_is_an_error_unless_helpers_are_allowed(package_directory):
    (package_directory / "helper.py").touch()
    with pytest.raises(UsageError, match=r"helper\.py does not define VALUE"):
        Registry("example", PACKAGE, "VALUE").load_all()
    registry = Registry("example", PACKAGE, "VALUE", has_helper_modules=True)
    assert list(registry.load_all()) == ["first", "second"]


def test_fingerprint_of_the_feature_registry_includes_every_group(monkeypatch):
    hashed_paths = set()
    monkeypatch.setattr(fingerprint, "_hash_file", lambda path: hashed_paths.add(str(path)) or b"")
    fingerprint.compute_code_fingerprint("svdcurate.features.registry")
    for name in FEATURE_GROUPS.load_all():
        assert FEATURE_GROUPS.load_module(name).__file__ in hashed_paths
