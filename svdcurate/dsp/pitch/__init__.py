"""F0 tracking and pitch range estimation."""
