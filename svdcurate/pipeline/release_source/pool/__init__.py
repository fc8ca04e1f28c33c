"""Pooling several source releases into one dataset."""
