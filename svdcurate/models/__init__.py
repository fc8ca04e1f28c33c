"""Estimators, prediction tasks, cross-validation and metrics."""
