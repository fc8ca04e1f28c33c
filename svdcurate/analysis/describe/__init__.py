"""The tables and the methods section of a clinical paper."""
