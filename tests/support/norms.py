"""A small reference dataset with known healthy values."""

import numpy as np
import pandas as pd

from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.features.schemas import get_builtin_schema
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.tables.parquet import write_table
from tests.support.helpers import DEFAULT_PARAMS


def make_reference_features():
    """Return two visits of 120 healthy women and 60 patients, two and one of each age 20 to 79."""
    rng = np.random.default_rng(0)
    speakers = pd.DataFrame({"speaker_id": range(180), "age": np.tile(np.arange(20.0, 80), 3)})
    speakers["healthy"] = speakers["speaker_id"] < 120
    severity = rng.normal(size=180) + np.where(speakers["healthy"], 0, 4)
    visits = []
    for visit_index in range(2):
        scores = severity + rng.normal(0, 0.3, 180)
        visits.append(
            speakers.assign(
                session_id=speakers["speaker_id"] + 1000 * visit_index,
                visit_index=visit_index,
                repeat_session=bool(visit_index),
                f0_median_hz=200 - 10 * scores,
                jitter_local_pct=0.4 * np.exp(0.3 * scores),
                shimmer_local_pct=3 * np.exp(0.2 * scores),
                hnr_db=(24 - 2 * scores).round(),
                cpps_db=15 - scores,
            )
        )
    features = pd.concat(visits[::-1], ignore_index=True).assign(
        vowel="a", utterance="a_n", pitch="normal", sex="female", minor=False, flags="",
        synthetic=True, take_index=0, duration_s=1.0, ever_patient=lambda rows: ~rows["healthy"],
    )  # fmt: skip
    features["recording_id"] = features["session_id"].astype("str") + "-a_n"
    features["audio_hash"] = features["recording_id"]
    for name in ("duplicate_of", "visit"):
        features[name] = pd.Series(None, features.index, "str")
    return features


def make_reference(features, directory):
    """Store `features` in `directory`, and return them as a reference dataset."""
    path = directory / "features.parquet"
    schema = get_builtin_schema("features")
    stored_schema = schema.with_columns({name: schema.columns[name] for name in features})
    write_table(features, path, stored_schema)
    limits = ScreeningLimits.fit(features, DEFAULT_PARAMS.screening, {})
    engine = {"pitch_range": "auto", "code": MeasurementSettings.parse().engine_fingerprint}
    return ReferenceDataset("SYNTHETIC version 1", path, limits, schema, {"engine": engine})
