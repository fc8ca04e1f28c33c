"""The user interfaces: the command line and the review page."""
