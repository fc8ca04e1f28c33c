"""The `measure` command."""

from typing import Annotated

from typer import Option, Typer

import svdcurate
from svdcurate.features.registry import get_group_names, get_optional_groups
from svdcurate.ui.cli.options import AudioPathsArgument, JobsOption, TableOutputOption, WholeOption
from svdcurate.ui.cli.output import VOICE_SUMMARY_COLUMNS, emit_table_and_failures
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()

_SUMMARY_COLUMNS = ["file", *VOICE_SUMMARY_COLUMNS, "cpps_db", "flags"]
_DEFAULT_FEATURES = ",".join(get_group_names("default"))
_FEATURES_HELP = f"Comma-separated feature groups: {', '.join(get_optional_groups())}, or all."


@app.command("measure")
def measure_recordings(
    paths: AudioPathsArgument,
    output: TableOutputOption = None,
    features: Annotated[str, Option(metavar="LIST", help=_FEATURES_HELP)] = _DEFAULT_FEATURES,
    pitch_range: Annotated[
        str, Option(metavar="auto|75:600", help="Estimated per recording, or a fixed range in Hz.")
    ] = "auto",
    steady: Annotated[
        bool, Option("--steady", help="Measure the most stable 1.2 s of an unsegmented vowel.")
    ] = False,
    vowel: Annotated[
        str | None,
        Option(metavar="V", help="a, i or u: measure the most stable 1.2 s of that vowel."),
    ] = None,
    whole: WholeOption = False,
    sex: Annotated[
        str | None, Option(metavar="female|male", help="The speakers' sex, for formant analysis.")
    ] = None,
    jobs: JobsOption = 0,
    dask: Annotated[
        str | None, Option(metavar="ADDRESS", help="Measure on the Dask cluster at this address.")
    ] = None,
) -> None:
    """Measure acoustic features. Exits 1 if a recording fails; the column `reason` gives the cause.

    Leading and trailing silence is trimmed. In a file with several tasks, the sustained /a/ is
    measured. The columns steady_start_s and steady_end_s give the measured interval.

    \b
    Example:
      svdcurate measure recordings/ -o measures.csv
    """
    validate_output_path(output, inputs=paths)
    table = svdcurate.measure(
        paths,
        features=features,
        pitch_range=pitch_range,
        steady=steady,
        vowel=vowel,
        whole=whole,
        sex=sex,
        jobs=jobs,
        dask=dask,
    )
    emit_table_and_failures(
        table, output, _SUMMARY_COLUMNS, input_paths=paths, past_participle="measured"
    )
