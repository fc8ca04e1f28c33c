"""The handling of labels that the SVD does not declare."""

import pytest

from svdcurate.corpora.svd.labels import LABELS
from tests.support.clinic import make_sessions, run_curation, write_corpus
from tests.support.helpers import pop_log_text


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Laryngitis", True),
        ("laryngitis", False),
        ("unknown label", True),
        ("Laryngitis 1961", False),
        ("", False),
    ],
)
def test_is_known_requires_exact_label_name(label, expected):
    assert LABELS.is_known(label) == expected


@pytest.mark.slow
def test_curation_replaces_unknown_labels(root, audio, caplog):
    cell = "Laryngitis; Frau Beispiel 3.4.1961"
    write_corpus(audio, make_sessions(2).assign(Pathologien=["", cell]))
    features, _ = run_curation(root)
    assert features.loc["5002-a_n", "pathologies"] == "Laryngitis, unknown label"
    assert "Beispiel" not in features.to_csv()
    log_text = pop_log_text(caplog)
    assert "session 5002: 'Frau Beispiel 3.4.1961'" in log_text
    suggested_row = log_text.partition("such as: ")[2].splitlines()[0]
    features, _ = run_curation(root, suggested_row)
    assert features.loc["5002-a_n", "pathologies"] == "Laryngitis"
    assert "Beispiel" not in pop_log_text(caplog)
