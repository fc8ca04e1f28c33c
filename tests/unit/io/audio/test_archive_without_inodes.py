"""Listing files on a file system that reports no inode numbers."""

import os

from svdcurate.io.audio.archive import list_entries


def test_list_entries_lists_each_file_once_without_inodes(tmp_path, monkeypatch):
    original_stat = os.stat

    def stat_without_inode(*args, **kwargs):
        status = original_stat(*args, **kwargs)
        times = {"st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": status.st_ctime_ns}
        return os.stat_result((status[0], 0, *status[2:]), times)

    for name in ("a/1.wav", "a/b/2.wav", "outputs/3.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    monkeypatch.setattr(os, "stat", stat_without_inode)
    entries = list_entries(tmp_path, ignored_directories=[tmp_path, tmp_path / "outputs"])
    assert [entry.name for entry in entries] == ["a/1.wav", "a/b/2.wav"]
