"""Room and equipment noise: the inputs of the confound baseline model `room`."""

from svdcurate.dsp.quality.room_bands import TONE_BANDS_HZ
from svdcurate.features.base import FeatureColumn, FeatureGroup, FeatureResult
lazy from svdcurate.dsp.quality.room import compute_room_levels
lazy from svdcurate.features.analysis import SignalAnalysis

_LOW_FREQUENCY_COLUMNS = {
    "room_rumble_dbfs": FeatureColumn("Level at 5–20 Hz, far below any voice", "dBFS"),
    "room_hum_db": FeatureColumn("Level at 50 or 60 Hz over that just below", "dB"),
}
_TONE_COLUMNS = {
    f"room_tone_{low_hz // 1000}_khz_db": FeatureColumn(
        f"The strongest steady tone at {low_hz // 1000}–{high_hz // 1000} kHz, "
        "over that band's median",
        "dB",
    )
    for low_hz, high_hz in TONE_BANDS_HZ
}
_COLUMNS = _LOW_FREQUENCY_COLUMNS | _TONE_COLUMNS


def measure_room_noise(analysis: SignalAnalysis) -> FeatureResult:
    """Measure the levels of rumble, mains hum and high-frequency tones."""
    return FeatureResult(dict(zip(_COLUMNS, compute_room_levels(analysis.signal), strict=True)))


GROUP = FeatureGroup(measure_room_noise, _COLUMNS, availability="pipeline", position=200)
