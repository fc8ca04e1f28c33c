"""The synthetic corpus, read with independent tools."""

import filecmp
import zipfile

import nspfile
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from svdcurate.corpora.svd.synthetic import INJECTED_FAULTS, PAIRED_EGG_SESSIONS, write_demo_corpus
from svdcurate.corpora.svd.synthetic.speakers import draw_sessions


@pytest.fixture(scope="module")
def archive(demo):
    (path,) = demo.glob(".svdcurate/demo-*/data.zip")
    with zipfile.ZipFile(path) as zip_file:
        yield zip_file


@pytest.fixture(scope="module")
def summary(archive):
    with archive.open("data/summary.csv") as file:
        table = pd.read_csv(file, parse_dates=["AufnahmeDatum", "Geburtsdatum"])
    return table.assign(age=(table.AufnahmeDatum - table.Geburtsdatum).dt.days / 365.25)


@pytest.fixture
def read_samples(archive, tmp_path):
    return lambda name: nspfile.read(archive.extract(name, tmp_path))[1].ravel()


def get_vowel_path(session_id, utterance, suffix=".nsp"):
    return f"data/{session_id}/vowels/{session_id}-{utterance}{suffix}"


def get_faulty_path(name, *, utterance_index=0, suffix=".nsp"):
    fault = INJECTED_FAULTS[name]
    return get_vowel_path(fault.session_id, fault.utterances[utterance_index], suffix)


def has_egg_spectrum(samples):
    power = np.abs(np.fft.rfft(samples * np.hanning(samples.size))) ** 2
    frequencies_hz = np.fft.rfftfreq(samples.size, 1 / 25_000)
    low_band_power = power[(frequencies_hz > 60) & (frequencies_hz < 400)].sum()
    high_band_power = power[(frequencies_hz > 500) & (frequencies_hz < 1500)].sum()
    return high_band_power < 10**-1.5 * low_band_power


def test_write_demo_corpus_is_deterministic_for_seed(archive, tmp_path):
    regenerated_path = tmp_path / "regenerated.zip"
    write_demo_corpus(regenerated_path, seed=0)
    assert filecmp.cmp(archive.filename, regenerated_path, shallow=False)
    assert regenerated_path.stat().st_size < 70e6
    assert draw_sessions(np.random.default_rng(0)) != draw_sessions(np.random.default_rng(1))


def test_demo_corpus_has_all_recordings_except_injected_omission(archive, summary):
    unlisted_session_id = INJECTED_FAULTS["no_metadata"].session_id
    assert unlisted_session_id not in set(summary.AufnahmeID)
    expected = set()
    for session_id in [*summary.AufnahmeID, unlisted_session_id]:
        expected |= {
            get_vowel_path(session_id, f"{vowel}_{pitch}") for vowel in "aiu" for pitch in "lnh"
        }
        expected.add(f"data/{session_id}/sentences/{session_id}-phrase.nsp")
    expected.remove(get_faulty_path("missing_recording"))
    assert {name for name in archive.namelist() if name.endswith(".nsp")} == expected
    assert b"SYNTHETIC" in archive.read("data/SYNTHETIC.txt")


def test_demo_metadata_reproduces_svd_confounds(summary):
    medians = summary.groupby("AufnahmeTyp")[["age", "AufnahmeDatum"]].median()
    assert medians.age["p"] > medians.age["n"] + 15
    assert medians.AufnahmeDatum["p"] > medians.AufnahmeDatum["n"] + pd.Timedelta(days=365)
    assert (summary.age < 18).sum() == 2
    assert (summary.SprecherID.value_counts() > 1).sum() >= 5
    assert (summary.groupby("SprecherID").AufnahmeTyp.nunique() == 2).sum() == 1


@pytest.mark.parametrize(
    ("label", "sexes"),
    [
        ("Dysphonie", "wm"),
        ("Laryngitis", "wm"),
        ("Rekurrensparese", "wm"),
        ("Spasmodische Dysphonie", "w"),
    ],
)
def test_demo_cohort_is_matchable_by_sex_and_age(summary, label, sexes):
    adults = summary[summary.age >= 18].drop_duplicates("SprecherID")
    cases = adults[(adults.Pathologien == label) & adults.Geschlecht.isin(list(sexes))]
    pairs = cases.merge(adults[adults.AufnahmeTyp == "n"], how="cross")
    has_same_sex = pairs.Geschlecht_x == pairs.Geschlecht_y
    is_compatible = has_same_sex & ((pairs.age_x - pairs.age_y).abs() <= 5)
    is_compatible = is_compatible.to_numpy().reshape(len(cases), -1)
    assert is_compatible[linear_sum_assignment(is_compatible, maximize=True)].sum() >= 12


def test_demo_files_have_injected_faults(archive, read_samples):
    truncated_bytes = archive.read(get_faulty_path("truncated"))
    assert int.from_bytes(truncated_bytes[8:12], "little") > len(truncated_bytes)
    assert archive.read(get_faulty_path("empty")) == b""
    assert not read_samples(get_faulty_path("silent")).any()
    assert np.mean(np.abs(read_samples(get_faulty_path("clipped")) / 32767) >= 1) > 0.2
    original_samples = read_samples(get_faulty_path("duplicate_recording", utterance_index=0))
    duplicate = read_samples(get_faulty_path("duplicate_recording", utterance_index=1))
    assert np.array_equal(original_samples, duplicate)


def test_demo_voice_files_contain_egg_only_where_injected(read_samples):
    assert has_egg_spectrum(read_samples(get_faulty_path("unpaired_egg")))
    assert has_egg_spectrum(read_samples(get_faulty_path("swapped_with_egg")))
    assert not has_egg_spectrum(
        read_samples(get_faulty_path("swapped_with_egg", suffix="-egg.egg"))
    )
    for session_id in PAIRED_EGG_SESSIONS:
        assert not has_egg_spectrum(read_samples(get_vowel_path(session_id, "a_n")))
        assert has_egg_spectrum(read_samples(get_vowel_path(session_id, "a_n", "-egg.egg")))


def test_demo_recordings_have_expected_voicing_in_praat(read_samples, praat):
    def get_voiced_fraction(samples):
        return praat("measure_voiced_fraction", samples / 32768, 25_000)

    assert get_voiced_fraction(read_samples(get_vowel_path(90001, "a_n"))) == 1
    assert 0.5 < get_voiced_fraction(read_samples("data/90001/sentences/90001-phrase.nsp")) < 0.9
    whispered_path = get_vowel_path(INJECTED_FAULTS["whispered"].session_id, "a_n")
    assert get_voiced_fraction(read_samples(whispered_path)) == 0
