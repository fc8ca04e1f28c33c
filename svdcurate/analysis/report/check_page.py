"""Export of a check result as an HTML file."""

from pathlib import Path

from svdcurate.analysis.check.percentiles import NormedResult
from svdcurate.analysis.check.profile_errors import load_profile_errors
from svdcurate.analysis.check.profiles import build_profiles
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.report.check_report import render_check_report
from svdcurate.analysis.report.profile_sheet import build_sheet
from svdcurate.analysis.visits.measures import INDEX_MEASURES
from svdcurate.io.console import track_progress
from svdcurate.io.files import write_text


def write_check_page(
    result: NormedResult,
    reference: ReferenceDataset,
    path: Path,
    *,
    reliability: Path | None = None,
    jobs: int = 0,
) -> None:
    """Write the HTML report of `result`, a check against `reference`, to `path`.

    The table `reliability` has the measurement error. By default, that is from `reference`.
    """
    profiles, speaker_count = build_profiles(result, jobs=jobs)
    profile_errors = load_profile_errors(profiles, reference, reliability)
    course_measures = [*reference.screened_measures, *INDEX_MEASURES]
    sheets = []
    with track_progress("Plotting profiles", len(profiles)) as advance:
        for profile, errors in zip(profiles, profile_errors, strict=True):
            sheets.append(build_sheet(profile, errors, course_measures))
            advance(1)
    write_text(path, render_check_report(result.check, reference, sheets, speaker_count))
