"""The `indices` command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import svdcurate
from svdcurate.ui.cli.options import AudioPathsArgument, JobsOption, TableOutputOption, WholeOption
from svdcurate.ui.cli.output import emit_table_and_failures
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()

_SUMMARY_COLUMNS = ["session_id", "avqi", "abi", "avqi_voiced_s", "avqi_vowel_s", "notes"]


@app.command("indices")
def compute_indices(
    paths: AudioPathsArgument,
    metadata: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Pair files by the columns file, session_id and utterance."),
    ] = None,
    whole: WholeOption = False,
    jobs: JobsOption = 0,
    output: TableOutputOption = None,
) -> None:
    """Compute AVQI 03.01 and ABI per session. Exits 1 if one fails; `reason` gives the cause.

    A session consists of a sustained /a/ and continuous speech: two files such as p01_a.wav and
    p01_speech.wav, or one unsegmented recording.

    \b
    Example:
      svdcurate indices recordings/ -o indices.csv
    """
    validate_output_path(output, inputs=[*paths, metadata])
    table = svdcurate.indices(paths, metadata=metadata, whole=whole, jobs=jobs)
    emit_table_and_failures(
        table, output, _SUMMARY_COLUMNS, input_paths=paths, past_participle="scored"
    )
