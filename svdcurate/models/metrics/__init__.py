"""Metrics of held-out predictions with their confidence intervals, in a module per target type."""
