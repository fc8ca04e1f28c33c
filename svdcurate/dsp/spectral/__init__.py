"""Spectral and cepstral features."""
