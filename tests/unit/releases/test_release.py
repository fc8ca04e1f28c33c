"""Opening and verifying a release in a directory or a zip."""

from zipfile import ZipFile

import pytest

import svdcurate
from svdcurate import SvdcurateError
from tests.unit.releases.helpers import create_minimal_release


@pytest.fixture
def members(tmp_path):
    """Return the content of each file of a release, by its name in the release's zip."""
    directory = create_minimal_release(tmp_path).directory
    return {f"1.0.0/{path.name}": path.read_bytes() for path in directory.iterdir()}


def write_zip(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_verify_reports_extra_directory_symlink(tmp_path):
    directory = create_minimal_release(tmp_path).directory
    (directory / "link").symlink_to(tmp_path)
    assert svdcurate.verify(directory) == ["link is extra"]


@pytest.mark.parametrize("is_nested", [False, True])
def test_verify_and_load_accept_downloaded_zip(tmp_path, members, is_nested):
    path = write_zip(tmp_path / "cured-database-1.0.0.zip", members)
    if is_nested:
        path = write_zip(tmp_path / "17.zip", {path.name: path.read_bytes(), "README.md": ""})
    assert svdcurate.verify(path) == []
    assert svdcurate.load(path).version == svdcurate.load(path, version="1.0.0").version


def test_verify_reports_changed_file_in_zip(tmp_path, members):
    path = write_zip(tmp_path / "changed.zip", members | {"1.0.0/README.md": "Other"})
    assert svdcurate.verify(path) == ["README.md is changed"]


def test_load_rejects_zip_with_path_traversal(tmp_path, members):
    path = write_zip(tmp_path / "traversal.zip", members | {"../x": ""})
    with pytest.raises(SvdcurateError, match="leads outside"):
        svdcurate.load(path)


def test_load_rejects_zip_without_release(tmp_path):
    path = write_zip(tmp_path / "unrelated.zip", {"x": ""})
    with pytest.raises(SvdcurateError, match="0 releases"):
        svdcurate.load(path)
