"""A blind review page receives no original id, file name or path."""

import pytest
import soundfile

import svdcurate
from svdcurate.curation.corrections.journal import JOURNAL_PATH
from svdcurate.pipeline.init import init_workspace
from svdcurate.ui.review.blinding import Redactor
from tests.support.helpers import make_vowel, read_output_table, run_stages
from tests.support.review import CURATION_STAGES, get_keys_by_file
from tests.support.review_server import send_request

PRIVATE_TERMS = ("MRN", "Surname", "ward-nine", ".wav")


@pytest.fixture(scope="module")
def curated_root(tmp_path_factory):
    """A private workspace with a file without a row, a row without a file, and a damaged file."""
    directory = tmp_path_factory.mktemp("blinding")
    audio_directory = directory / "ward-nine"
    audio_directory.mkdir()
    rows = ["file,speaker_id,utterance,sex", "SurnameLost.wav,MRN009,a,f"]
    for index in range(4):
        samples = make_vowel(190 + index, sample_rate=16_000, duration_s=0.4, seed=index)
        soundfile.write(audio_directory / f"Surname{index}.wav", samples, 16_000)
        rows.append(f"Surname{index}.wav,MRN00{index},a,f")
    (audio_directory / "Surname3.wav").write_bytes(b"RIFF and nothing else")
    soundfile.write(audio_directory / "MRN777.wav", make_vowel(), 25_000)
    metadata_path = directory / "visits.csv"
    metadata_path.write_text("\n".join(rows))
    root = init_workspace(
        directory / "ws", source=str(audio_directory), metadata=metadata_path
    ).root
    append_correction(root, "MRN002,,exclude,,same voice as MRN001 in Surname1")
    run_stages(root, *CURATION_STAGES)
    return root


@pytest.fixture
def root(curated_root):
    corrections = (curated_root / "corrections.csv").read_bytes()
    yield curated_root
    (curated_root / "corrections.csv").write_bytes(corrections)
    (curated_root / JOURNAL_PATH).unlink(missing_ok=True)


def append_correction(root, row):
    with (root / "corrections.csv").open("a") as file:
        file.write(f"{row}\n")


def find_private_terms(review, root, *responses):
    """Return the private terms in `responses` and in all JSON that the page can request."""
    paths = ["recordings", "decisions"]
    paths += [f"recordings/{key}" for key in get_keys_by_file(root).values()]
    all_responses = [*responses, *(send_request(review, path) for path in paths)]
    text = " ".join(response.text for response in all_responses)
    return [term for term in (*PRIVATE_TERMS, str(root.parent)) if term in text]


@pytest.mark.slow
@pytest.mark.parametrize(("unblind", "expected_terms"), [(False, set()), (True, {"MRN", ".wav"})])
def test_review_sends_ids_and_file_names_only_if_unblinded(root, unblind, expected_terms):
    with svdcurate.review(root, browser=False, unblind=unblind) as review:
        terms = set(find_private_terms(review, root))
    assert expected_terms <= terms
    assert bool(terms) == unblind


@pytest.mark.slow
def test_review_shows_pseudonym_after_speaker_correction(root):
    sessions = read_output_table(root, "index/sessions").set_index("given_speaker_id")
    pseudonym = sessions.loc["MRN001", "speaker_id"]
    path = f"recordings/{get_keys_by_file(root)['Surname0.wav']}"
    with svdcurate.review(root, browser=False) as review:
        save_response = send_request(
            review, path, {"values": {"speaker_id": pseudonym}, "reason": "same voice"}
        )
        assert "MRN001" in (root / "corrections.csv").read_text().splitlines()[-1]
        corrections = send_request(review, path).json()["corrections"]
        assert [correction["value"] for correction in corrections] == [pseudonym]
        assert find_private_terms(review, root, save_response) == []
        undo_response = send_request(review, path, {"undo_token": save_response.json()})
        assert send_request(review, path).json()["corrections"] == []
        assert find_private_terms(review, root, undo_response) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "row",
    ["MRN000,,speaker_id,MRN555,new patient", "MRN000,,fine,MRN555,ok", "MRN000,,age,MRN555,typo"],
)
def test_review_hides_ids_in_manual_corrections(root, row):
    append_correction(root, row)
    with svdcurate.review(root, browser=False) as review:
        assert find_private_terms(review, root) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("same as 7 and p01.", "same as … and …."),
        ("a cough at 0.7 s, or 7.5 s, in 17", "a cough at 0.7 s, or 7.5 s, in 17"),
        ("see ill/Ada King.wav, or ada king", "see …, or …"),
    ],
)
def test_redact_text_replaces_whole_terms(text, expected):
    redactor = Redactor(["7", "P01"], ["ill/Ada King.wav#t=1,2", "P01/a.wav"])
    assert redactor.redact_text(text) == expected
