"""The corpus of a workspace whose source is several releases, at least one of which is private."""

from dataclasses import replace

from svdcurate.corpora import pooled

CORPUS = replace(pooled.CORPUS, name="pooled_private", public=False)
