"""Comparison of new recordings with the screening limits of a reference dataset."""
