"""The `predict` command."""

from typing import Annotated

from typer import Exit, Option, Typer

import svdcurate
from svdcurate.ui.cli.options import (
    AudioOrTablePathsArgument,
    JobsOption,
    MetadataOption,
    PitchOption,
    ReleaseOption,
    SexOption,
    TableOutputOption,
    VowelOption,
)
from svdcurate.ui.cli.output import emit_table, warn_about_non_audio_files
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()


@app.command("predict")
def predict_scores(
    paths: AudioOrTablePathsArgument,
    release: ReleaseOption,
    cohort: Annotated[
        str | None,
        Option(metavar="C", help="One of the cohorts. Default: pathological, or the only one."),
    ] = None,
    model: Annotated[str, Option(metavar="M", help="One of the cohort's models.")] = "reference",
    vowel: VowelOption = None,
    pitch: PitchOption = None,
    sex: SexOption = None,
    metadata: MetadataOption = None,
    output: TableOutputOption = None,
    jobs: JobsOption = 0,
) -> None:
    """Score recordings with a released model. Exits 1 if one fails; its row gives the cause.

    A higher score means greater similarity to the cohort's cases, or to the class in its name. For
    a rating, the score is on the rating's scale. It is not a diagnosis.

    \b
    Example:
      svdcurate predict new/ --release releases/1.0.0 --vowel a -o scores.csv
    """
    validate_output_path(output, inputs=[*paths, metadata])
    table = svdcurate.predict(
        paths,
        release=release,
        cohort=cohort,
        model=model,
        vowel=vowel,
        pitch=pitch,
        sex=sex,
        metadata=metadata,
        jobs=jobs,
    )
    emit_table(table, output, list(table.loc[:, "file":"notes"]))
    warn_about_non_audio_files(paths)
    has_failures = table.filter(regex="^score").isna().any(axis=None)
    raise Exit(1 if has_failures else 0)
