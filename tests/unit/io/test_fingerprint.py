"""The dependencies that a code fingerprint covers."""

import pytest

from svdcurate.io import fingerprint
from svdcurate.io.fingerprint import compute_code_fingerprint, compute_package_fingerprint

FILES = {
    "__init__.py": "",
    "top.py": "X = 1",
    "unused.py": "X = 1",
    "a/__init__.py": '"""A docstring."""\nX = 1',
    "a/sibling.py": "from ..top import X",
    "a/data.json": "{}",
    "a/weights.npy": "1",
    "a/pages/one.j2": '{% extends "pages/base.j2" %}',
    "a/pages/base.j2": "",
    "b/__init__.py": "X = 1",
    "b/other.py": "X = 1",
}
PLUG_IN_DECLARATION = 'PACKAGE = "svdcurate.b"  # fingerprint: include plug-ins'


def clear_caches():
    for value in vars(fingerprint).values():
        if hasattr(value, "cache_clear"):
            value.cache_clear()


@pytest.fixture
def package_root(tmp_path, monkeypatch):
    """The root of a package with FILES, which replaces svdcurate in the fingerprint module."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(fingerprint, "PACKAGE_ROOT", tmp_path)
    clear_caches()
    yield tmp_path
    clear_caches()


def is_covered(package_root, code, file_name, **options):
    """Return whether editing `file_name` changes the fingerprint of a module with `code`."""
    (package_root / "a/main.py").write_text(code)
    original_fingerprint = compute_code_fingerprint("svdcurate.a.main", **options)
    (package_root / file_name).write_text(FILES.get(file_name, "") + "\nY = 2")
    clear_caches()
    return compute_code_fingerprint("svdcurate.a.main", **options) != original_fingerprint


@pytest.mark.parametrize(
    ("code", "file_name"),
    [
        ("from svdcurate.b.other import X", "b/other.py"),
        ("from svdcurate import top", "top.py"),
        ("from svdcurate.b import other as alias", "b/other.py"),
        ("from svdcurate.b import (\n    X,  # (a comment)\n    other,\n)", "b/other.py"),
        ("from svdcurate.b import X, \\\n    other", "b/other.py"),
        ("import svdcurate.b.other", "b/other.py"),
        ("import os, svdcurate.b.other as alias", "b/other.py"),
        ('import_module("svdcurate.b.other")', "b/other.py"),
        ("def f():\n    from . import sibling", "a/sibling.py"),
        ("from .sibling import X", "top.py"),
        ("from .. import top", "top.py"),
        ("from ..b.other import X", "b/other.py"),
        ("import svdcurate.b.other", "b/__init__.py"),
        ("", "a/__init__.py"),
        ('Path(__file__).with_name("data.json")', "a/data.json"),
        ("load(HERE / 'weights.npy')", "a/weights.npy"),
        ('render("pages/one.j2")', "a/pages/base.j2"),
        (PLUG_IN_DECLARATION, "b/other.py"),
        (PLUG_IN_DECLARATION, "b/new.py"),
    ],
)
def test_fingerprint_covers_imports_data_files_and_plug_ins(package_root, code, file_name):
    assert is_covered(package_root, code, file_name)


def test_fingerprint_excludes_unused_modules(package_root):
    assert not is_covered(package_root, "from . import sibling\nfrom os import unused", "unused.py")


def test_fingerprint_excludes_plug_ins_on_request(package_root):
    assert not is_covered(package_root, PLUG_IN_DECLARATION, "b/other.py", include_plug_ins=False)


def test_code_fingerprint_omits_the_excluded_package(package_root):
    code = "from svdcurate.b.other import X\nfrom svdcurate import top"
    assert not is_covered(package_root, code, "b/other.py", excluded_package="svdcurate.b")
    assert is_covered(package_root, code, "top.py", excluded_package="svdcurate.b")


@pytest.mark.parametrize(
    ("file_name", "is_changed"),
    [("unused.py", True), ("a/pages/base.j2", True), ("a/main.pyc", False), (".top.py", False)],
)
def test_package_fingerprint_covers_source_and_data_files(package_root, file_name, is_changed):
    original_fingerprint = compute_package_fingerprint()
    (package_root / file_name).write_text("Y = 2")
    clear_caches()
    assert (compute_package_fingerprint() != original_fingerprint) == is_changed
