"""The frequency bands that contain room noise but no harmonics of the voice."""

RUMBLE_BAND_HZ = (5, 20)  # higher frequencies contain the noise of a rough voice
MAINS_HZ = (50, 60)
# A voice has noise in these bands, but no harmonic that is stable enough to form a peak.
TONE_BANDS_HZ = tuple((low_hz, low_hz + 1000) for low_hz in range(10_000, 25_000, 1000))
