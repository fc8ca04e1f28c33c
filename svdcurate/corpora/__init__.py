"""Corpus definitions, which list the recordings and sessions in a copy of a corpus."""
