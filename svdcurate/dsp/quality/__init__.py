"""Recording quality: level, clipping, mains hum and room noise."""
