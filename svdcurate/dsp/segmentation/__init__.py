"""Segmentation into background, sustained vowels and speech."""
