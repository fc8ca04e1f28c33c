"""The sentences of the methods section that describe the measures and cite their sources."""

from collections.abc import Iterator

import pandas as pd

from svdcurate.analysis.report import citations
from svdcurate.analysis.visits.measures import get_measure
from svdcurate.io.console import pluralize

_PRAAT_VERSION = "6.1.38"  # the reference for CPPS, AVQI and ABI; later versions differ
_VOICE_REPORT_COLUMN = "f0_median_hz"
# Any other column with a citation is named by its title.
_DESCRIPTION_BY_COLUMN = {
    "cpps_db": "smoothed cepstral peak prominence, CPPS",
    "gne": "the glottal-to-noise excitation ratio, GNE",
    "f1_hz": "three formants by Burg's method",
    "ltas_slope_db": "the slope and tilt of the long-term spectrum",
    "h1_h2_db": "the level difference of the first two harmonics, H1–H2, without a formant "
    "correction",
    "mfcc_c1_mean": "12 mel-frequency cepstral coefficients, MFCCs, and log energy on audio "
    "resampled to 25 kHz",
    "egg_cq": "the electroglottograph's contact quotient at a threshold of 30%",
}


def describe_measures(curated: pd.DataFrame, pitch_range: str, version: str) -> Iterator[str]:
    """Yield sentences on the measures that have a value in `curated`.

    `pitch_range` is the setting, and `version` the svdcurate version, that measured them.
    """
    if pitch_range.lower() == "auto":
        range_text = "a pitch range found for each recording"
    else:
        range_text = f"{pitch_range.replace(':', '–')} Hz"
    citation_by_column = citations.get_feature_citations()
    voice_report_citation = citation_by_column.pop(_VOICE_REPORT_COLUMN)
    yield (
        "Fundamental frequency (F0), jitter, shimmer and harmonics-to-noise ratio (HNR) were "
        f"measured with svdcurate {version}, which follows Praat's cross-correlation "
        f"voice report ({voice_report_citation.key}), within {range_text}."
    )

    value_counts = curated.reindex(columns=[*citation_by_column, "avqi"]).count()
    phrases = []
    for column, citation in citation_by_column.items():
        if value_count := value_counts[column]:
            description = _DESCRIPTION_BY_COLUMN.get(column, get_measure(column).title)
            detail = citation.key
            if value_count < len(curated):
                detail += f", in {pluralize(value_count, 'recording')}"
            phrases.append(f"{description} ({detail})")
    if phrases:
        yield f"We also measured {'; '.join(phrases)}."
    if value_counts["cpps_db"]:
        yield f"CPPS follows Praat {_PRAAT_VERSION}."
    if value_counts["avqi"]:
        scored_rows = curated.dropna(subset="avqi")
        vowel_s, speech_s = scored_rows[["avqi_vowel_s", "avqi_voiced_s"]].median()
        yield (
            f"The Acoustic Voice Quality Index 03.01 ({citations.AVQI.key}) and the Acoustic "
            f"Breathiness Index ({citations.ABI.key}) were computed for "
            f"{pluralize(value_counts['avqi'], 'session')}, from a median of "
            f"{vowel_s:.1f} s of /a/ and {speech_s:.1f} s of voiced speech. "
            f"Both follow Praat {_PRAAT_VERSION}."
        )
