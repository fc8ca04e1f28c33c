"""A workspace: its paths, its parameters, and its git and DVC repositories."""
