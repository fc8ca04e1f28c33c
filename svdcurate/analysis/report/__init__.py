"""Self-contained HTML reports, which need no network access and work without JavaScript."""
