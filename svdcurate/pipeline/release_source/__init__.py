"""A release as the source of a workspace, which then needs no audio."""
