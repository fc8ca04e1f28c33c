"""Feature extraction: the feature groups, and the measurement of recordings and batches."""
