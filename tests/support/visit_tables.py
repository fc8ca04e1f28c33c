"""Simulated tables of repeated measurements, without true change."""

import numpy as np
import pandas as pd


def simulate_visits(speaker_count, visits=("pre", "post"), take_count=1, *, seed=0, take_sd=0.5):
    """Return a row per take, with a normal `cpps_db` and a log-normal `jitter_local_pct`.

    The SD of `cpps_db` is 3 between speakers, 1 between visits and `take_sd` between takes.
    """
    rng = np.random.default_rng(seed)
    speaker_ids = [f"s{number:05}" for number in range(speaker_count)]
    levels = {"speaker_id": speaker_ids, "visit": visits, "take": range(1, take_count + 1)}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)

    def draw_values():
        values = rng.normal(0, 3, (speaker_count, 1, 1))
        values = values + rng.normal(0, 1, (speaker_count, len(visits), 1))
        return (values + rng.normal(0, take_sd, (speaker_count, len(visits), take_count))).ravel()

    return table.assign(cpps_db=20 + draw_values(), jitter_local_pct=np.exp(draw_values() / 5 - 1))
