"""Curation: corrections, exclusions, duplicates, EGG swaps, outlier limits and privacy."""
