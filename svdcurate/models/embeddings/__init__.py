"""Embeddings from a pretrained speech encoder."""
