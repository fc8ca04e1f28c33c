"""Indexing a copy of the SVD."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from svdcurate import SvdcurateError
from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.svd import CORPUS
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.manifest import build_manifest
from svdcurate.io.audio.archive import list_entries
from svdcurate.io.audio.nsp import encode_nsp
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support.helpers import DEFAULT_PARAMS, SVD_METADATA_HEADER, make_vowel, to_int16

METADATA_CSV = f"""{SVD_METADATA_HEADER}
1,n,1997-11-20,,1,1977-04-07,w,
1580,p,2000-03-02,"Ödem, beidseits",1204,1931-03-02,m,"Reinke Ödem, Dysphonie"
"""
NSP_BYTES = encode_nsp(to_int16(make_vowel()), 25_000)


def index_files(directory, files):
    """Write `files` to `directory`, and return their manifest and the skip reasons by file."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    contents = CORPUS.read_source(CorpusSource(list_entries(directory), None, DEFAULT_PARAMS))
    corrections = Corrections.read(TEMPLATE_DIRECTORY / "corrections.csv", "Int64")
    return build_manifest(CORPUS, contents, corrections, synthetic=False), contents.skipped


def make_zip(members):
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_index_source_lists_or_skips_each_file_once(tmp_path):
    files = {
        "summary.csv": METADATA_CSV.encode(),
        "a/1-a_n.nsp": b"",
        "b/1-a_n.wav": NSP_BYTES,
        "b/1-a_n-egg.wav": NSP_BYTES,
        "b/1-i_n-egg.wav": NSP_BYTES,
        "b/._1-a_n.wav": b"x",
        "b/unnamed.wav": NSP_BYTES,
        "c.zip": make_zip({"1580/vowels/1580-a_n.nsp": NSP_BYTES, "1580/remarks/r.txt": b"x"}),
        "d.zip": make_zip({"1580/vowels/1580-a_n.nsp": NSP_BYTES}),
    }
    manifest, skip_reasons = index_files(tmp_path, files)
    recordings = manifest.recordings.set_index("recording_id")
    assert set(recordings.index) == {"1-a_n", "1580-a_n", "b/unnamed.wav"}
    assert recordings.loc["1-a_n", ["file", "egg_file"]].tolist() == [
        "b/1-a_n.wav",
        "b/1-a_n-egg.wav",
    ]
    assert recordings.loc["1580-a_n", ["speaker_id", "vowel", "pitch"]].tolist() == [
        1204,
        "a",
        "normal",
    ]
    assert len(skip_reasons) == 5


def test_index_source_merges_overview_labels_as_incomplete(tmp_path):
    files = {
        f"{label}.zip": make_zip(
            {
                "overview.csv": METADATA_CSV.replace("Reinke Ödem, Dysphonie", label),
                "1580-a_n.nsp": NSP_BYTES,
            }
        )
        for label in ("Dysphonie", "Reinke Ödem")
    }
    manifest, _ = index_files(tmp_path, files)
    sessions = manifest.sessions
    assert sessions["pathologies"][1] == "Dysphonie, Reinke Ödem"
    assert not sessions["labels_complete"].any()


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"a.zip": make_zip({"../1-a_n.nsp": NSP_BYTES})}, "leads outside"),
        ({"a.zip": make_zip({"/tmp/1-a_n.nsp": NSP_BYTES})}, "leads outside"),
        ({"a.zip": make_zip({"1-a_n.nsp": bytes(70 << 20)})}, "expand"),
        ({"a.zip": b"<html>Error</html>"}, "not a valid ZIP"),
        ({"export/1-phrase.wav": NSP_BYTES}, "--metadata"),
    ],
)
def test_index_source_rejects_invalid_source(tmp_path, files, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        index_files(tmp_path, files)
