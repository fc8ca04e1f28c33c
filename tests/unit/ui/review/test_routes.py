"""The responses of the review server, and its changes to corrections.csv."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import numpy as np
import pytest
import soundfile

import svdcurate
from svdcurate.dsp.synthesis import generate_pulses, render_egg, render_vowel
from svdcurate.pipeline.init import init_workspace
from tests.support import clinic
from tests.support.helpers import make_vowel, read_output_table, run_stages
from tests.support.review import CURATION_STAGES, get_keys_by_file
from tests.support.review_server import send_request

SAMPLE_RATE = 25_000


def fetch_details(review, key):
    return send_request(review, f"recordings/{key}").json()


def create_small_workspace(root, audio_directory):
    """Create a workspace at `root` for a new corpus of two sessions in `audio_directory`."""
    source = clinic.write_corpus(audio_directory, clinic.make_sessions(2))
    return clinic.create_workspace(root, source)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", ["page/..%2Froutes.py", "recordings/params.yaml/audio", "measures/healthy"]
)
def test_routes_return_404_for_unlisted_resource(review, path):
    assert send_request(review, path).status_code == HTTPStatus.NOT_FOUND


@pytest.mark.slow
def test_get_audio_returns_original_samples(review, review_root):
    key = get_keys_by_file(review_root)["high"]
    response = send_request(review, f"recordings/{key}/audio")
    audio_path = next(review_root.parent.rglob("high*.wav"))
    expected_samples, sample_rate = soundfile.read(audio_path, dtype="float32")
    assert np.array_equal(np.frombuffer(response.content, "<f4"), expected_samples)
    assert response.headers["Sample-Rate"] == str(sample_rate)


@pytest.mark.slow
def test_responses_contain_diagnosis_only_if_unblinded(review, review_root):
    with (review_root / "corrections.csv").open("a") as file:
        file.write("s0,,pathologies,laryngitis,the laryngitis was overlooked\n")
    keys_by_file = get_keys_by_file(review_root)
    all_details = [fetch_details(review, key) for key in keys_by_file.values()]
    listing = send_request(review, "recordings").json()
    assert "laryngitis" not in str([all_details, listing]).lower()
    assert not any("healthy" in details["file"] for details in all_details)
    with svdcurate.review(review_root, browser=False, unblind=True) as unblinded_review:
        details = fetch_details(unblinded_review, keys_by_file["plain0"])
    assert details["unblinded"]["Diagnosis"] == "laryngitis"


@pytest.mark.slow
def test_post_decision_saves_and_undoes_concurrent_decisions(review, review_root):
    corrections_path = review_root / "corrections.csv"
    original_content = corrections_path.read_text()
    keys = get_keys_by_file(review_root).values()

    def exclude_recording(key):
        body = {"values": {"exclude": ""}, "reason": "a door slams"}
        return send_request(review, f"recordings/{key}", body).json()

    with ThreadPoolExecutor(8) as executor:
        undo_tokens = list(executor.map(exclude_recording, keys))
    assert corrections_path.read_text().count(",a door slams") == len(keys) + 1
    for key, undo_token in zip(keys, undo_tokens, strict=True):
        assert send_request(review, f"recordings/{key}", {"undo_token": undo_token}).ok
    assert corrections_path.read_text() == original_content


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "reason", "expected_message"),
    [
        ({"trim": "0.5 to 7"}, "x", "not an interval within the file's 1.00 s"),
        ({"age": "200"}, "x", "Give an age"),
        ({"exclude": ""}, " ", "Give a reason"),
        ({"pathologies": "healthy"}, "x", "--unblind"),
    ],
)
def test_post_decision_rejects_invalid_decision(
    review, review_root, values, reason, expected_message
):
    corrections_path = review_root / "corrections.csv"
    original_content = corrections_path.read_text()
    key = get_keys_by_file(review_root)["high"]
    response = send_request(review, f"recordings/{key}", {"values": values, "reason": reason})
    assert response.status_code == HTTPStatus.CONFLICT
    assert expected_message in response.text
    assert corrections_path.read_text() == original_content


@pytest.mark.slow
def test_action_use_selects_one_of_two_files_for_an_utterance(tmp_path):
    audio_directory = tmp_path / "audio"
    root = create_small_workspace(tmp_path / "ws", audio_directory)
    (audio_directory / "again").mkdir()
    soundfile.write(audio_directory / "again/5001-a_n.flac", make_vowel(250), SAMPLE_RATE)
    soundfile.write(audio_directory / "<b>stray.wav", make_vowel(), SAMPLE_RATE)
    run_stages(root, *CURATION_STAGES)
    keys = get_keys_by_file(root)
    with svdcurate.review(root, browser=False) as review:
        assert fetch_details(review, keys["<b>stray.wav"])["available_actions"] == []
        body = {"values": {"use": ""}, "reason": "better"}
        assert send_request(review, f"recordings/{keys['5001-a_n.flac']}", body).ok
        selected_details = fetch_details(review, keys["5001-a_n.flac"])
        other_details = fetch_details(review, keys["5001-a_n.wav"])
    assert selected_details["excluded"] is False
    assert other_details["excluded"] is True
    assert other_details["available_actions"] == ["use"]
    run_stages(root, *CURATION_STAGES)
    features = read_output_table(root, "cured/features")
    assert features["f0_median_hz"][0] == pytest.approx(250, abs=2)


@pytest.mark.slow
def test_get_details_applies_current_corrections_instead_of_those_of_last_run(tmp_path):
    audio_directory = tmp_path / "audio"
    root = create_small_workspace(tmp_path / "ws", audio_directory)
    rng = np.random.default_rng(0)
    pulses = generate_pulses(duration_s=1, f0_hz=205, rng=rng)
    egg = render_egg(pulses, sample_rate=SAMPLE_RATE)
    voice = render_vowel(pulses, sample_rate=SAMPLE_RATE, hnr_db=20, rng=rng)
    # The voice and EGG files are swapped.
    soundfile.write(audio_directory / "5001-a_n.wav", egg, SAMPLE_RATE)
    soundfile.write(audio_directory / "5001-a_n-egg.wav", voice, SAMPLE_RATE)
    soundfile.write(audio_directory / "5001-i_n.wav", make_vowel(), SAMPLE_RATE)
    corrections_path = root / "corrections.csv"
    header = "session_id,utterance,action,value,reason\n"
    corrections_path.write_text(header + "5001,a_n,exclude,,in haste\n")
    run_stages(root, *CURATION_STAGES)
    corrections_path.write_text(header + "5001,i_n,utterance,a_n,an /a/\n")
    keys = get_keys_by_file(root)
    with svdcurate.review(root, browser=False) as review:
        swapped_details = fetch_details(review, keys["5001-a_n.wav"])
        relabeled_details = fetch_details(review, keys["5001-i_n.wav"])
    assert swapped_details["swapped"] is True
    assert swapped_details["excluded"] is False
    assert relabeled_details["excluded"] is True
    assert "the session has such a take" in relabeled_details["exclusion_reason"]


def test_public_corpus_has_aliases_and_segment_audio_has_margins(shared, tmp_path):
    # Every eighth recording covers each site's prefix, and measuring all takes over a minute.
    audio_names = sorted(path.name for path in (shared / "pvqd/Audio_Files").iterdir())
    omitted_names = set(audio_names) - set(audio_names[::8])
    source = shutil.copytree(shared / "pvqd", tmp_path / "pvqd", ignore=lambda *_: omitted_names)
    root = init_workspace(tmp_path / "ws", source=str(source), metadata=None).root
    run_stages(root, *CURATION_STAGES)
    with svdcurate.review(root, browser=False) as review:
        columns = send_request(review, "recordings").json()["columns"]
        key = columns["key"][columns["utterance"].index("phrase")]
        start_s, end_s = fetch_details(review, key)["interval_s"]
        response = send_request(review, f"recordings/{key}/audio")
    displayed_text = str([columns["name"], columns["speaker"], columns["top_issue"]])
    assert not re.search("PT|NY|SJ", displayed_text)
    sample_count = len(np.frombuffer(response.content, "<f4"))
    audio_start_s = float(response.headers["Start-Seconds"])
    audio_end_s = audio_start_s + sample_count / int(response.headers["Sample-Rate"])
    assert audio_start_s < start_s < end_s <= audio_end_s
