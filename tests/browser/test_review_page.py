"""End-to-end tests of the review page in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import svdcurate
from tests.support import clinic
from tests.support.helpers import disable_figures, run_cli, run_stages
from tests.support.review import (
    CURATION_STAGES,
    MARKUP,
    create_review_workspace,
    get_keys_by_file,
    read_curated_table_by_file,
)
from tests.support.review_server import (
    RECORDING_LOADED_SELECTOR,
    advance_to_next_recording,
    run_review_server,
)

# Sets window.hasPlayed as soon as the displayed playback time is positive.
OBSERVE_PLAYBACK_SCRIPT = """() => {
    const timeDisplay = document.getElementById("times");
    const recordPlayback = () => { window.hasPlayed ||= parseFloat(timeDisplay.value) > 0; };
    new MutationObserver(recordPlayback).observe(timeDisplay, { childList: true });
}"""


@pytest.fixture
def open_tab(browser):
    """Yield a function that opens a URL in a new tab.

    The test fails on an uncaught error, a native dialog, a violation of the content security
    policy, or a request to another origin.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    violations = []

    def record_event(event):
        violations.append(event)

    def record_policy_violation(message):
        if "Policy" in message.text:
            violations.append(message.text)

    def open_url(url, ready_selector=RECORDING_LOADED_SELECTOR):
        origin = url.partition("?")[0]

        def record_external_request(request):
            if not request.url.startswith(origin):
                violations.append(request.url)

        page = context.new_page()
        page.on("pageerror", record_event)
        page.on("dialog", record_event)
        page.on("console", record_policy_violation)
        page.on("request", record_external_request)
        page.goto(url)
        page.wait_for_selector(ready_selector)
        return page

    yield open_url
    context.close()
    assert not violations


def open_recording(page, root, file_prefix):
    """Open a recording by searching for the alias of its file on a blind page."""
    alias = get_keys_by_file(root)[file_prefix][:8]
    page.keyboard.press("/")
    page.keyboard.type(alias)
    page.keyboard.press("Enter")
    expect(page.locator("#file code")).to_contain_text(alias)


def submit_decision(page, shortcut, *inputs):
    """Press `shortcut`, type `inputs` into the dialog, and wait for the confirmation."""
    previous_message = page.inner_text("#message")
    page.keyboard.press(shortcut)
    page.wait_for_selector("#dialog[open]")
    for text in inputs:
        if text in ("Tab", "Enter"):
            page.keyboard.press(text)
        else:
            page.keyboard.type(text)
    expect(page.locator("#message")).not_to_have_text(previous_message)


def locate_measure(page, name):
    return page.locator(f"#value-{name} b")


@pytest.mark.slow
def test_repro_applies_every_decision_type_from_the_page(tmp_path, open_tab):
    root = create_review_workspace(tmp_path)
    original_audio = {path: path.read_bytes() for path in (tmp_path / "audio").rglob("*.wav")}
    original_features = read_curated_table_by_file(root, "features")
    with run_review_server(root) as (url, server):
        page = open_tab(url)
        issues = page.locator("#issues")
        assert page.evaluate("document.documentElement.scrollWidth") == 1280
        open_recording(page, root, MARKUP.split()[0])
        expect(issues).to_contain_text("Clipped")
        submit_decision(page, "x", f"loud {MARKUP}", "Enter")
        open_recording(page, root, "unreadable")
        expect(issues).to_contain_text("Excluded: unreadable")
        submit_decision(page, "f", "1")
        open_recording(page, root, "lonely")
        submit_decision(page, "k", "1")
        open_recording(page, root, "twins")
        submit_decision(page, "w", "1")
        open_recording(page, root, "misnamed")
        expect(issues).to_contain_text(re.compile("Sounds like /i/.*, not /a/"))
        submit_decision(page, "u", "i_n", "Enter", "1")
        open_recording(page, root, "man")
        expect(issues).to_contain_text("Listed as female, and sounds male")
        submit_decision(page, "d", "m", "Tab", "55", "Enter", "2")
        open_recording(page, root, "high")
        submit_decision(page, "p", "80", "Tab", "160", "Enter", "1")
        expect(locate_measure(page, "f0_median_hz")).to_have_text("115")
        open_recording(page, root, "squeak")
        for key in ["ArrowRight"] * 10 + ["Shift+End"]:
            page.keyboard.press(key)
        submit_decision(page, "t", "3")
        expect(locate_measure(page, "duration_s")).to_have_text("0.937")
        displayed_hnr_db = float(locate_measure(page, "hnr_db").inner_text())
        open_recording(page, root, "plain3")
        submit_decision(page, "x", "1")

        page.reload()
        page.wait_for_selector(RECORDING_LOADED_SELECTOR)
        page.keyboard.press("z")
        expect(page.locator("#message")).to_contain_text("Undone: exclude")
        open_recording(page, root, MARKUP.split()[0])
        expect(page.locator("#corrections")).to_contain_text(f"loud {MARKUP}")
        assert page.locator("img").count() == 0
        server.kill()

    with disable_figures():
        run_cli("repro", cwd=root)
    features = read_curated_table_by_file(root, "features")
    exclusions = read_curated_table_by_file(root, "exclusions")
    assert exclusions["reason"].to_dict() == {
        MARKUP: "excluded by the user",
        "unreadable": "unreadable",
    }
    assert "kept by the user" in features.loc["lonely", "flags"]
    assert "voice taken from the EGG file" in features.loc["twins", "flags"]
    assert features.loc["misnamed", "utterance"] == "i_n"
    assert features.loc["man", ["sex", "age"]].tolist() == ["male", 55]
    assert features.loc["high", "f0_median_hz"] == pytest.approx(115, abs=0.5)
    assert features.loc["squeak", "f0_sd_hz"] < 3 < original_features.loc["squeak", "f0_sd_hz"]
    assert features.loc["squeak", "hnr_db"] == pytest.approx(displayed_hnr_db, abs=0.05)
    assert features.loc["plain3", "audio_hash"] == original_features.loc["plain3", "audio_hash"]
    assert all(path.read_bytes() == content for path, content in original_audio.items())
    report = (root / "data/report/index.html").read_text()
    decisions_section = report.partition('id="decisions"')[2]
    exclude_row = re.search(r">exclude</td>(.*?)</tr>", decisions_section)[1]
    assert re.findall(r">([^<]+)</td>", exclude_row) == ["1 (10.0%)", "0 (0.0%)"]


@pytest.mark.slow
def test_page_preserves_and_displays_changes_from_editor_and_second_tab(tmp_path, open_tab):
    root = create_review_workspace(tmp_path)
    corrections_path = root / "corrections.csv"
    with svdcurate.review(root, browser=False) as review:
        first_tab = open_tab(review.url)
        second_tab = open_tab(review.url)
        queue_length = len(review.queue)
        advance_to_next_recording(first_tab, "f", "1")
        edited_content = corrections_path.read_text() + "# asked the clinic\ns2,,age,44,typo\n"
        corrections_path.write_text(edited_content)
        open_recording(second_tab, root, "plain2")
        submit_decision(second_tab, "x", "2")
        rows_after_revision_comment = edited_content.split("\n", 2)[2]
        assert rows_after_revision_comment in corrections_path.read_text()
        expect(second_tab.locator("#metadata")).to_contain_text("44 years")
        expect(second_tab.locator("#progress")).to_contain_text(f"{queue_length - 1} left")
        open_recording(first_tab, root, "plain2")
        expect(first_tab.locator("#status")).to_have_text("excluded")
        first_tab.keyboard.press("Backspace")
        expect(second_tab.locator("#status")).to_be_hidden()
        assert corrections_path.read_text() == edited_content

        corrections_path.write_text(edited_content + "s2,,exlcude,,a typo\n")
        expect(first_tab.locator("#error")).to_contain_text("action is 'exlcude'")
        first_tab.keyboard.press("z")
        expect(first_tab.locator("#message")).to_contain_text("exlcude")
        corrections_path.write_text(edited_content)
        expect(first_tab.locator("#error")).to_be_hidden()
        first_tab.keyboard.press("z")
        expect(first_tab.locator("#message")).to_contain_text("Undone: remove exclude")
        run_stages(root, *CURATION_STAGES)
        assert review.queue["done"].sum() == 2


@pytest.mark.slow
def test_page_reports_empty_queue_and_plays_clicked_overview_point(tmp_path, open_tab):
    source = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(3))
    root = clinic.create_workspace(tmp_path / "ws", source)
    run_stages(root, *CURATION_STAGES)
    with svdcurate.review(root, browser=False) as review:
        assert review.queue.empty
        page = open_tab(review.url, ready_selector="text=The queue is empty")
        page.keyboard.press("f")
        page.keyboard.press("o")
        page.select_option("#y", "f0_median_hz")
        box = page.locator("#scatter").bounding_box()
        expected_width = str(int(box["width"]) - 2)
        expect(page.locator("#scatter canvas")).to_have_attribute("width", expected_width)
        page.evaluate(OBSERVE_PLAYBACK_SCRIPT)
        # Both axes show F0, so the male speaker's point is in the bottom left corner.
        page.mouse.click(box["x"] + 76, box["y"] + box["height"] - 52)
        expect(page.locator("#name")).to_have_text("5003-a_n")
        page.wait_for_function("() => window.hasPlayed")
