"""An inaccessible path is reported with its cause, not as a missing one."""

import errno
import os
from pathlib import Path

import pytest

import svdcurate
from svdcurate.io.paths import is_directory, is_file, path_exists


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (".", (True, False, True)),
        ("file", (True, True, False)),
        ("missing", (False, False, False)),
        ("file/child", (False, False, False)),
        ("nul\0", (False, False, False)),
    ],
)
def test_path_predicates_classify_accessible_paths(tmp_path, name, expected):
    (tmp_path / "file").touch()
    path = tmp_path / name
    assert (path_exists(path), is_file(path), is_directory(path)) == expected


@pytest.mark.parametrize(
    "function",
    [
        svdcurate.measure,
        svdcurate.load,
        lambda path: svdcurate.audit(path, metadata=path),
        svdcurate.verify,
        lambda path: svdcurate.load(path, version="1.0.0"),
        lambda path: svdcurate.query(workspace=path),
    ],
)
def test_public_functions_report_a_denied_permission(tmp_path, monkeypatch, function):
    real_stat = os.stat

    def deny_stat(path, **options):  # chmod has no effect on root
        if isinstance(path, str | Path) and "restricted" in Path(path).parts:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return real_stat(path, **options)

    monkeypatch.setattr(os, "stat", deny_stat)
    with pytest.raises(svdcurate.StorageError, match=r"restricted.*Permission denied"):
        function(tmp_path / "restricted" / "data")
