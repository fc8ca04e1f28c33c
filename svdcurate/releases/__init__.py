"""Immutable versions of the dataset: building, verifying, comparing and publishing them."""
