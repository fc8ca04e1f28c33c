"""The corrections in corrections.csv, and their binding to recordings."""
