"""Validated Parquet tables, and the import and export of user tables."""
