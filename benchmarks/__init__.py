"""Benchmarks of speed, and of agreement with independent tools. Run them with `make bench`."""
