"""The HTML reports, in a browser."""

import json

import numpy as np
import pytest
import soundfile

from tests.support.helpers import make_vowel, read_output_table, run_cli

MARKUP_FILE_NAME = "<img src=x onerror=alert(1)>&amp;<b>.wav"


def open_page(browser, path, width):
    """Open `path`, and assert that it causes no error, network request or horizontal overflow."""
    page = browser.new_page(viewport={"width": width, "height": 900})
    events = []
    for event_type in ("console", "pageerror", "dialog"):
        page.on(event_type, lambda event: events.append(event))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    assert [event for event in events if not str(event).startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    return page


def read_integer_column(table, header):
    column_number = table.locator("th").all_inner_texts().index(header) + 1
    cells = table.locator(f"tbody tr:visible td:nth-child({column_number})").all_inner_texts()
    return [int(cell.replace(",", "")) for cell in cells]


@pytest.mark.parametrize("width", [375, 1280])
def test_dataset_report_shows_summary_and_all_figures(demo, browser, width):
    page = open_page(browser, demo / "data/report/index.html", width)
    summary = page.inner_text("body").partition("From recordings found")[0]
    scores = json.loads((demo / "data/results/metrics.json").read_text())["pathological"]
    recording_count = len(read_output_table(demo, "cured/features"))
    assert "SYNTHETIC" in summary
    assert f"{recording_count:,}" in summary
    assert f"{scores['date']['uar']:.2f}" in summary
    assert "rare was skipped" in summary
    figure_paths = list((demo / "data/report/figures").glob("*.svg"))
    assert page.locator("img").count() == len(figure_paths) > 30
    assert all("SYNTHETIC" in path.read_text() for path in figure_paths)


def test_dataset_report_shows_the_scores_of_every_task(task_workspace, browser):
    page = open_page(browser, task_workspace / "data/report/index.html", 1280)
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)"
    )
    details = json.loads((task_workspace / "data/results/details.json").read_text())
    scores = details["cohorts"]["diagnosis"]["models"]["age_sex"]
    metrics = scores["folds"]
    rows = [row.split() for row in page.locator("tr").all_inner_texts()]
    text = " ".join(page.inner_text("body").split())
    for name, counts in metrics["confusion"].items():
        assert [name, *map(str, counts.values())] in rows
        recall, low, high = (metrics[key][name] for key in ("recall", "recall_low", "recall_high"))
        assert f"{recall:.2f} {low:.2f}–{high:.2f}" in text
    assert ["Model", "Women", "Men", "Aged", "under", "40", "Aged", "40", "and", "over"] in rows
    band = metrics["by_age"]["under 40"]
    assert f"{band['uar_high']:.2f} n = {band['speakers']}" in text
    assert f"age_sex {metrics['speakers']} {scores['calibration']['brier']:.2f}" in text
    assert "In diagnosis, the class with the highest score was predicted, chance is 0.33" in text
    assert page.get_by_alt_text("reference: calibration").count() == 2
    assert page.get_by_alt_text("reference: predicted against rated").count() == 1


@pytest.mark.parametrize("width", [375, 1280])
def test_check_report_escapes_markup_and_plots_flagged_recordings(demo, browser, tmp_path, width):
    soundfile.write(tmp_path / MARKUP_FILE_NAME, np.clip(make_vowel(), -0.1, 0.1), 25_000)
    soundfile.write(tmp_path / "good.wav", make_vowel(), 25_000)
    (tmp_path / "empty.wav").touch()
    run_cli("check", tmp_path, "-o", tmp_path / "check.html", cwd=demo, expected_status=1)
    page = open_page(browser, tmp_path / "check.html", width)
    assert page.inner_text(".flagged h3").endswith(MARKUP_FILE_NAME)
    assert page.locator(".flagged img").count() == 3
    assert page.locator(".ok img").count() == 0
    assert page.locator(".unusable img").count() == 0
    assert page.locator(".ok .strips line").count() == 5


def test_long_table_supports_sorting_and_search(demo, browser):
    page = open_page(browser, demo / "data/report/index.html", 1280)
    table = page.locator(".scroll", has=page.get_by_role("button", name="diagnosis")).first
    original_counts = read_integer_column(table, "recordings")
    sorted_counts = sorted(original_counts)
    for expected in (sorted_counts, sorted_counts[::-1], original_counts):
        table.get_by_role("button", name="recordings").press("Enter")
        assert read_integer_column(table, "recordings") == expected

    table.locator("xpath=preceding-sibling::input[1]").fill("LARYNGITIS")
    visible_rows = table.locator("tbody tr:visible").all_inner_texts()
    assert 0 < len(visible_rows) < len(original_counts)
    assert all("laryngitis" in row.lower() for row in visible_rows)
