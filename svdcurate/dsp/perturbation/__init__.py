"""Glottal pulses, jitter, shimmer and the voice report."""
