"""The initial settings of a workspace that pools releases."""

from collections.abc import Mapping, Sequence
from typing import Any

from svdcurate.corpora import pooled
from svdcurate.io.types import JsonObject
from svdcurate.pipeline.release_source.pool.validation import find_shared_utterances
from svdcurate.releases.release import Release
from svdcurate.utterances import UTTERANCES
from svdcurate.workspace.params import Params, SplitParams


def merge_settings(
    releases: Mapping[str, Release], released_settings: Sequence[JsonObject]
) -> JsonObject:
    """Return the settings on which `releases` agree, and a default for each other one.

    `released_settings` has the sections of each release's params.yaml that may be copied.
    """
    defaults = Params.model_construct().model_dump(include=set(released_settings[0]))
    settings = {}
    for key, default in defaults.items():
        values = [sections[key] for sections in released_settings]
        if key in ("run", "split", "limits", "screening"):
            settings[key] = {
                name: _select_common_value([section[name] for section in values], default[name])
                for name in default
            }
        else:
            settings[key] = _select_common_value(values, default)
    settings["cohorts"] = dict(pooled.CORPUS.params["cohorts"])
    settings["run"]["cohorts"] = list(settings["cohorts"])
    settings["limits"]["reuse"] = None

    splits = [sections["split"] for sections in released_settings]
    settings["split"].update(
        # The releases have assigned every speaker, so the fractions have no effect.
        shares=splits[0]["shares"],
        date_within_years=None,
        # A corpus whose classes differ in age has few pairs with another corpus's tighter bound.
        age_within_years=max(split["age_within_years"] for split in splits),
        **_select_utterances(splits, find_shared_utterances(releases)),
    )
    return settings


def _select_common_value(values: Sequence[Any], default: Any) -> Any:
    return values[0] if all(value == values[0] for value in values) else default


def _select_utterances(splits: Sequence[JsonObject], shared_utterances: set[str]) -> JsonObject:
    """Return `utterances` and `frame_utterances`, restricted to `shared_utterances`."""
    splits = [*splits, SplitParams().model_dump()]
    utterance_sets = dict.fromkeys(
        tuple(utterances)
        for split in splits
        for utterances in split["utterances"]
        if shared_utterances.issuperset(utterances)
    )
    fallbacks = [utterance for utterance in UTTERANCES if utterance in shared_utterances]
    frame_utterances = [name for name in SplitParams().frame_utterances if name in fallbacks]
    largest_first = sorted(map(list, utterance_sets), key=len, reverse=True)
    return {
        "utterances": largest_first or [[utterance] for utterance in fallbacks],
        "frame_utterances": frame_utterances or fallbacks,
    }
