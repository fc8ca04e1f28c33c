"""The feature groups. Each module defines `GROUP`, and its name is the one in `--features`."""
