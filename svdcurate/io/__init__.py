"""File formats, HTTP, caching and other infrastructure."""
