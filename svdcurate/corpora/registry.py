"""The registry of corpora: the modules of this package that define `CORPUS`."""

from collections.abc import Sequence

from svdcurate.corpora.base import Corpus
from svdcurate.io.registry import Registry

CORPORA = Registry[Corpus]("corpus", "svdcurate.corpora", "CORPUS", has_helper_modules=True)


def detect_corpora(file_names: Sequence[str]) -> list[Corpus]:
    """Return the corpora that match a source with these `file_names`."""
    return [
        corpus for corpus in CORPORA.load_all().values() if corpus.matches_file_names(file_names)
    ]
