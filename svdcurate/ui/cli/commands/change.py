"""The `change` command."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from svdcurate.ui.cli.options import (
    ReleaseOrWorkspaceOption,
    TableOutputOption,
    UtteranceOption,
    VisitTableArgument,
)
from svdcurate.ui.cli.output import emit_table, report_output
lazy from svdcurate.analysis.visits.api import analyze_change
lazy from svdcurate.analysis.visits.formatting import (
    build_captions,
    build_workbook_sheets,
    format_paper_tables,
)
lazy from svdcurate.io.markdown import format_markdown_table
lazy from svdcurate.io.tables.excel import write_workbook
lazy from svdcurate.ui.cli.overwriting import remove_stale_output, validate_output_path

app = Typer()

_SUMMARY_COLUMNS = ["speaker_id", "measure", "before", "after", "difference", "rci", "outcome"]


@app.command("change")
def compute_change(
    from_visit: Annotated[
        str, Option("--from", metavar="VISIT", help="The earlier visit's label or visit_index.")
    ],
    to_visit: Annotated[
        str, Option("--to", metavar="VISIT", help="The later visit's label or visit_index.")
    ],
    table: VisitTableArgument = None,
    release: ReleaseOrWorkspaceOption = None,
    reliability: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The measurement error, from `svdcurate reliability`. Default: that of 20 or "
            "more healthy speakers with both visits.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Summarize each group, such as a study arm.")
    ] = None,
    utterance: UtteranceOption = None,
    output: TableOutputOption = None,
) -> None:
    """Test whether each speaker's change between two visits exceeds the measurement error.

    A workbook also has the groups' table and, for three or more visits, a mixed model. For other
    formats, these are in FILE-groups and FILE-model, beside the output.

    \b
    Example:
      svdcurate change visits.xlsx --from pre --to post --by arm -o change.xlsx
    """
    inputs = [table, reliability]
    validate_output_path(output, inputs=inputs)
    result = analyze_change(table, from_visit, to_visit, reliability, by, utterance, release)
    paper_tables = format_paper_tables(result)
    if output is None:
        emit_table(result.speakers, None, _SUMMARY_COLUMNS)
    elif output.suffix.lower() == ".xlsx":
        write_workbook(build_workbook_sheets(result), output)
        report_output(output)
    else:
        paths = {name: output.with_stem(f"{output.stem}-{name}") for name in paper_tables}
        for path in paths.values():
            validate_output_path(path, inputs=inputs)
        for name, path in ({"speakers": output} | paths).items():
            emit_table(getattr(result, name), path, _SUMMARY_COLUMNS)
        if "model" not in paths:
            remove_stale_output(output.with_stem(f"{output.stem}-model"), inputs=inputs)

    # Without an output file, stdout has the speakers' rows, which may be piped as CSV.
    stream = sys.stderr if output is None else sys.stdout
    for name, caption in build_captions(result).items():
        print(f"\n{caption}\n\n{format_markdown_table(paper_tables[name])}", file=stream)
