"""Tests of finding the user's workspace from an experiment's copy."""

import pytest

from svdcurate.workspace.paths import Workspace


@pytest.mark.parametrize(
    ("relative_path", "is_copy"),
    [
        (".dvc/tmp/exps/tmp1", True),
        (".dvc/tmp/exps/standalone/tmp1", True),
        (".dvc/tmp/exps/tmp1/ws", True),  # the workspace is a subdirectory of its repository
        (".dvc/tmp/exps/tmp1/other", False),  # a user's stage created another workspace
        ("nested", False),
    ],
)
def test_main_root_does_not_depend_on_an_inherited_dvc_root(
    tmp_path, monkeypatch, relative_path, is_copy
):
    main_root = tmp_path / "ws"
    (main_root / ".svdcurate").mkdir(parents=True)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path / "moved" if is_copy else main_root))
    workspace = Workspace(main_root / relative_path)
    expected = main_root if is_copy else workspace.root
    assert workspace.cache_file == expected / ".svdcurate/cache.sqlite"
    assert workspace.resolve_path("audio") == expected / "audio"
    assert workspace.params_file.parent == workspace.root
