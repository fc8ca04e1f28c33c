"""Analyses of a curated dataset or of new recordings."""
