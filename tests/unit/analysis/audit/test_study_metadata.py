"""`audit --metadata` accepts the table that builds a dataset."""

import pytest

import svdcurate

METADATA = """file;Patient;Visit;sex;age;diagnosis
p1/pre.wav;P1;pre;f;40;polyp
p1/post.wav;P1;post;;41;polyp
p2/pre.wav;P2;pre;m;50;healthy
p3/pre.wav;P3;pre;m;60;local code 7
"""


@pytest.mark.parametrize(("subset", "expected_speakers"), [("test", ["P1"]), ("train", [])])
def test_audit_identifies_speakers_from_study_table(tmp_path, subset, expected_speakers):
    (tmp_path / "metadata.csv").write_text(METADATA)
    (tmp_path / "split.csv").write_text(
        f"file,split\np1/pre.wav,train\np1/post.wav,{subset}\np2/pre.wav,test\np3/pre.wav,train\n"
    )
    result = svdcurate.audit(
        tmp_path / "split.csv", metadata=tmp_path / "metadata.csv", workspace=tmp_path
    )
    assert result["partitions"]["split"]["speakers_on_several_sides"] == expected_speakers
    assert result["leak"] == bool(expected_speakers)
