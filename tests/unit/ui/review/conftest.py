"""Fixtures for the tests of the review server."""

import pytest

import svdcurate
from svdcurate.curation.corrections.journal import JOURNAL_PATH
from tests.support.review import create_review_workspace


@pytest.fixture(scope="package")
def review_root(tmp_path_factory):
    """The root of a curated workspace whose recordings have various issues."""
    return create_review_workspace(tmp_path_factory.mktemp("review"))


@pytest.fixture
def review(review_root):
    """A running blind review of `review_root`. Its corrections.csv is restored afterwards."""
    corrections_path = review_root / "corrections.csv"
    original_content = corrections_path.read_bytes()
    with svdcurate.review(review_root, browser=False) as server:
        yield server
    corrections_path.write_bytes(original_content)
    (review_root / JOURNAL_PATH).unlink(missing_ok=True)
