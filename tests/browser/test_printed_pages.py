"""The profiles of `check` and the page of `reliability`, on screen and on paper."""

import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from svdcurate.analysis.check.reference import ReferenceDataset
from tests.support.helpers import make_vowel, run_cli
from tests.support.norms import make_reference, make_reference_features
from tests.unit.analysis.report.test_pages import open_page

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP_NAME = "<img src=x onerror=alert(1)>$x$"


def count_pdf_pages(page, paper_format):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format=paper_format)))


def test_check_page_prints_each_profile_on_one_sheet(browser, tmp_path, monkeypatch):
    reference = make_reference(make_reference_features(), tmp_path)
    monkeypatch.setattr(ReferenceDataset, "resolve", lambda _: reference)
    metadata = pd.DataFrame(
        {
            "file": ["1.wav", "2.wav", "3.wav"],
            "speaker_id": [MARKUP_NAME, MARKUP_NAME, "p2"],
            "visit": ["post", "pre", "pre"],
        }
    ).assign(sex="f", age=50, utterance="a_n")
    metadata.to_csv(tmp_path / "metadata.csv", index=False)
    for name, hnr_db in zip(metadata["file"], [24, 14, 24], strict=True):
        soundfile.write(tmp_path / name, make_vowel(200, hnr_db=hnr_db), 25_000)
    options = ["--metadata", "metadata.csv", "-o", "page.html"]
    run_cli("check", *metadata["file"], *options, cwd=tmp_path)

    page = open_page(browser, tmp_path / "page.html", 1280)
    profile = page.locator(".profile").first
    assert profile.locator("h2").inner_text() == f"Speaker {MARKUP_NAME}"
    assert "SYNTHETIC" in profile.inner_text()
    assert (
        "below all" in profile.locator("tr", has_text="HNR").locator(".outside").all_inner_texts()
    )
    assert profile.locator(".spectrograms img").count() == 2
    assert profile.locator(".courses img").count() == 5
    page.add_style_tag(content=".recording, .recordings { display: none; }")
    assert [count_pdf_pages(page, name) for name in ("A4", "Letter")] == [3, 3]


def test_reliability_page_has_the_limits_of_agreement(browser, tmp_path):
    differences = np.array([0, 1, 2])  # mean 1, SD 1
    hnr_db = np.array([10, 20, 30])
    jitter_pct = np.array([0.2, 0.5, 1])
    table = pd.DataFrame(
        {
            "speaker_id": ["a", "b", "c"] * 2,
            "visit": np.repeat(["pre", "post"], 3),
            "hnr_db": np.r_[hnr_db, hnr_db + differences],
            "jitter_local_pct": np.r_[jitter_pct, jitter_pct * 2.0**differences],
        }
    )
    table.to_csv(tmp_path / "retest.csv", index=False)
    run_cli("reliability", "retest.csv", "-o", "page.html", cwd=tmp_path)

    page = open_page(browser, tmp_path / "page.html", 1280)
    assert "\t1\t−0.96 to 2.96" in page.locator("tr", has_text="HNR").inner_text()
    assert "×2\t×0.514 to ×7.78" in page.locator("tr", has_text="jitter").inner_text()
    assert page.locator("img").count() == 2
    assert [count_pdf_pages(page, name) for name in ("A4", "Letter")] == [1, 1]
