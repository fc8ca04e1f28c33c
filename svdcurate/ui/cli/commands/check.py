"""The `check` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from svdcurate.errors import UsageError
from svdcurate.ui.cli.options import (
    AudioOrTablePathsArgument,
    JobsOption,
    MetadataOption,
    PitchOption,
    SexOption,
    VowelOption,
)
from svdcurate.ui.cli.output import emit_table, report_output, warn_about_non_audio_files
lazy from svdcurate.analysis.check.metadata import MetadataHints
lazy from svdcurate.analysis.check.percentiles import compare_with_norms, validate_age
lazy from svdcurate.analysis.check.reference import ReferenceDataset
lazy from svdcurate.analysis.check.verdicts import format_check_summary, run_check
lazy from svdcurate.analysis.report.check_page import write_check_page
lazy from svdcurate.io.tables.export import EXPORT_SUFFIXES
lazy from svdcurate.ui.cli.overwriting import validate_output_path

logger = logging.getLogger(__name__)

app = Typer()

_SUMMARY_COLUMNS = ["file", "status", "reasons"]


@app.command("check")
def check_recordings(
    paths: AudioOrTablePathsArgument,
    release: Annotated[
        str | None,
        Option(
            metavar="DIR|VERSION", help="The reference release. Default: the workspace's latest."
        ),
    ] = None,
    vowel: VowelOption = None,
    pitch: PitchOption = None,
    sex: SexOption = None,
    age: Annotated[
        float | None,
        Option(metavar="YEARS", help="The age of all speakers, which selects the healthy norms."),
    ] = None,
    metadata: MetadataOption = None,
    reliability: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            exists=True,
            help="A table from `svdcurate reliability`, for the bands of an .html page.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a .parquet, .csv, .xlsx, .json or .html file.",
        ),
    ] = None,
    treated: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the table with its values clipped to the limits."),
    ] = None,
    jobs: JobsOption = 0,
) -> None:
    """Screen recordings against a release. Exits 1 if one is flagged or unusable.

    A value outside the limits is an outlier. It is neither a diagnosis nor a reason to exclude the
    recording. `ok` does not mean healthy: the percentiles compare a voice with healthy speakers,
    and an .html page has a profile per speaker.

    \b
    Example:
      svdcurate check new/ --release releases/1.0.0 --vowel a --pitch normal -o checked.csv
    """
    inputs = [*paths, metadata, reliability]
    validate_output_path(output, inputs=inputs, suffixes=[*EXPORT_SUFFIXES, ".html"])
    validate_output_path(treated, inputs=[*inputs, output])
    validate_age(age)
    page_path = output if output is not None and output.suffix.lower() == ".html" else None
    if reliability is not None and page_path is None:
        raise UsageError("--reliability applies only to a page. Add -o FILE.html.")
    reference = ReferenceDataset.resolve(release)
    hints = MetadataHints(vowel, pitch, sex, metadata)
    normed_result = compare_with_norms(
        run_check(reference, paths, hints, jobs=jobs), reference, age
    )
    result = normed_result.check
    if page_path is not None:
        write_check_page(normed_result, reference, page_path, reliability=reliability, jobs=jobs)
        report_output(page_path)
    else:
        emit_table(result.table, output, _SUMMARY_COLUMNS)
    if treated is not None:
        emit_table(result.clipped_table, treated, [])
    warn_about_non_audio_files(paths)
    logger.info(format_check_summary(result.table, reference))
    has_findings = (result.table["status"] != "ok").any()
    raise Exit(1 if has_findings else 0)
