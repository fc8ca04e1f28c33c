"""Access to a release's cohorts, evaluation of predictions, and scoring of new recordings."""
