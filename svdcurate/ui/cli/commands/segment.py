"""The `segment` command."""

from typer import Typer

import svdcurate
from svdcurate.ui.cli.options import AudioPathsArgument, JobsOption, TableOutputOption
from svdcurate.ui.cli.output import emit_table_and_failures
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()

_SUMMARY_COLUMNS = ["file", "content", "start_s", "end_s"]


@app.command("segment")
def segment_recordings(
    paths: AudioPathsArgument, output: TableOutputOption = None, jobs: JobsOption = 0
) -> None:
    """Detect sustained vowels and speech. Exits 1 if a file is unreadable or contains neither.

    \b
    Example:
      svdcurate segment recordings/ -o segments.csv
    """
    validate_output_path(output, inputs=paths)
    table = svdcurate.segment(paths, jobs=jobs)
    emit_table_and_failures(
        table, output, _SUMMARY_COLUMNS, input_paths=paths, past_participle="segmented"
    )
