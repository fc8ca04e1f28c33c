"""A seeded synthetic corpus in the layout of the Saarbrücken Voice Database."""

from svdcurate.corpora.svd.synthetic.archive import write_demo_corpus
from svdcurate.corpora.svd.synthetic.faults import (
    INJECTED_FAULTS,
    PAIRED_EGG_SESSIONS,
    InjectedFault,
)

__all__ = ["INJECTED_FAULTS", "PAIRED_EGG_SESSIONS", "InjectedFault", "write_demo_corpus"]
