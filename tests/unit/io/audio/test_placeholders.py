"""Pointers and broken links in place of a recording."""

import pytest

from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.archive import list_entries
from svdcurate.io.audio.decode import open_recording

ANNEX_KEY = "MD5E-s88244--0cc175b9c0f1b6a831c399e269772661.wav"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 88244\n"


def assert_decoding_fails(directory, message):
    (entry,) = list_entries(directory)
    with pytest.raises(UnusableAudioError, match=message), open_recording(entry):
        pass


@pytest.mark.parametrize(
    ("content", "fix"),
    [(LFS_POINTER, "git lfs pull"), (f"/annex/objects/{ANNEX_KEY}\n", "git annex get")],
)
def test_pointer_file_is_reported_with_its_fix(tmp_path, content, fix):
    (tmp_path / "a.wav").write_text(content)
    assert_decoding_fails(tmp_path, fix)


@pytest.mark.parametrize(
    ("target", "message"),
    [(f"../.git/annex/objects/Xx/Yy/{ANNEX_KEY}", "datalad get"), ("moved.wav", "symbolic link")],
)
def test_broken_link_is_reported_with_its_cause(tmp_path, target, message):
    (tmp_path / "a.wav").symlink_to(target)
    assert_decoding_fails(tmp_path, message)
