"""Deposits on Zenodo."""
