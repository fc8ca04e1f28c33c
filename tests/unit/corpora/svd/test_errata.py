"""The conditions under which the SVD's errata apply."""

import pytest
import soundfile

from svdcurate.corpora.svd.errata import load_errata
from tests.support.clinic import make_sessions, run_curation
from tests.support.helpers import make_vowel, read_output_table


@pytest.mark.slow
def test_errata_apply_only_to_svd_recordings(root, audio):
    def find_applied_errata(sessions, duration_s):
        """Return whether session 1573 is excluded, and whether session 87 is flagged."""
        soundfile.write(audio / "87_new_a_n.wav", make_vowel(duration_s=duration_s), 25_000)
        sessions.to_csv(audio / "summary.csv", index=False)
        features, exclusions = run_curation(root)
        return "1573-a_n" in exclusions, "corrupted" in features.loc["87-a_n", "flags"]

    clinic_sessions = make_sessions(2).assign(AufnahmeID=[1573, 87], AufnahmeDatum="2015-06-01")
    svd_sessions = clinic_sessions.assign(
        SprecherID=[1027, 97], AufnahmeDatum=["2000-01-15", "1998-01-20"]
    )
    (audio / "5001-a_n.wav").rename(audio / "1573-a_n.wav")
    assert find_applied_errata(clinic_sessions, 1.4) == (False, False)
    assert find_applied_errata(svd_sessions, 1.4) == (True, True)
    assert find_applied_errata(svd_sessions, 0.8) == (True, False)
    redated_sessions = read_output_table(root, "index/sessions").assign(
        speaker_id=[97, 5], recording_date="2020-01-01"
    )
    assert set(load_errata(redated_sessions)["session_id"]) == {87}
    (audio / "SYNTHETIC.txt").touch()
    assert find_applied_errata(svd_sessions, 1.4) == (False, False)
