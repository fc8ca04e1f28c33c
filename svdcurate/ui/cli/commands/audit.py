"""The `audit` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import svdcurate
from svdcurate.ui.cli.options import JsonOutputOption
from svdcurate.ui.cli.output import emit_findings
lazy from svdcurate.analysis.audit.formatting import format_audit
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()


@app.command("audit")
def audit_split(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH...",
            help="A table with a split or fold column, or files or a directory of files "
            "named by subset or fold.",
        ),
    ],
    metadata: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The database's metadata table, when outside a workspace."),
    ] = None,
    output: JsonOutputOption = None,
) -> None:
    """Detect leakage and confounds in any split of the database. Exits 1 on leakage.

    \b
    Example:
      svdcurate audit their_split.csv --metadata summary.csv -o audit.json
      svdcurate audit their_folds/ --metadata summary.csv
    """
    validate_output_path(output, inputs=[*paths, metadata], suffixes=[".json"])
    findings = svdcurate.audit(paths, metadata=metadata)
    emit_findings(findings, format_audit(findings), output)
    raise Exit(1 if findings["leak"] else 0)
