"""The measurement error that the visits in speakers' profiles are compared with."""

from dataclasses import replace
from pathlib import Path
from statistics import mode

from svdcurate.analysis.check.profiles import Profile
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.visits.loading import read_curated_visits
from svdcurate.analysis.visits.measurement_error import (
    ErrorEstimates,
    estimate_healthy_errors,
    read_errors,
)
from svdcurate.analysis.visits.reliability import MIN_HEALTHY_SPEAKERS
from svdcurate.io.tables.parquet import read_table

_HINT = (
    "To get one, run “svdcurate reliability -o FILE” on repeated visits of stable voices, and pass "
    "--reliability FILE."
)


def load_profile_errors(
    profiles: list[Profile], reference: ReferenceDataset, reliability: Path | None
) -> list[ErrorEstimates]:
    """Return the errors for each of `profiles`, with notes for its page.

    They are from the table `reliability`, or else from the healthy speakers of `reference`. They
    apply to one utterance, the most frequent among the profiles with several visits.
    """
    repeated_profiles = [profile for profile in profiles if len(profile.visits) > 1]
    if not repeated_profiles:
        return [ErrorEstimates({}, [])] * len(profiles)
    utterance = mode(profile.utterance for profile in repeated_profiles)
    if reliability is None:
        errors = _estimate_reference_errors(reference, utterance)
    else:
        datasets = [profile.data for profile in profiles if profile.utterance == utterance]
        measures = {name: measure for data in datasets for name, measure in data.measures.items()}
        errors = read_errors(reliability, replace(datasets[0], measures=measures))
        # The columns of `change` that these notes name are not on the page.
        notes = [note for note in errors.notes if not note.startswith("rci ")]
        errors = replace(errors, notes=notes)
    if errors.synthetic:
        errors = replace(errors, notes=[*errors.notes, "That error is from SYNTHETIC data."])
    note = f"There is no band, because the measurement error is that of {utterance}."
    other_errors = ErrorEstimates({}, [note])
    return [errors if profile.utterance == utterance else other_errors for profile in profiles]


def _estimate_reference_errors(reference: ReferenceDataset, utterance: str) -> ErrorEstimates:
    """Return the errors between the first two visits of the healthy speakers of `reference`."""
    features = read_table(reference.features_path)
    errors = {}
    if (features["utterance"] == utterance).any():
        data = read_curated_visits(features, utterance=utterance)
        visits = data.visits.groupby("speaker_id").head(2)
        paired_visits = visits[visits["speaker_id"].duplicated(keep=False)]
        errors = estimate_healthy_errors(data, paired_visits).by_measure
    if errors:
        note = f"The measurement error is from the healthy speakers' visits in {reference.name}."
    else:
        note = (
            f"There is no band of measurement error, because {reference.name} has fewer than "
            f"{MIN_HEALTHY_SPEAKERS} healthy speakers with two visits. {_HINT}"
        )
    return ErrorEstimates(errors, [note])
