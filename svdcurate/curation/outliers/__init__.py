"""Outlier limits (Silva et al. 2019)."""
