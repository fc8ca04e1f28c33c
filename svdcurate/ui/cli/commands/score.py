"""The `score` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import svdcurate
from svdcurate.ui.cli.options import CohortOption, JsonOutputOption, ReleaseOption
from svdcurate.ui.cli.output import emit_findings
lazy from svdcurate.analysis.scoring.score import format_score_summary
lazy from svdcurate.ui.cli.overwriting import validate_output_path

app = Typer()


@app.command("score")
def score_predictions(
    predictions: Annotated[
        Path,
        Argument(
            metavar="PREDICTIONS",
            help="A table with session_id and score. Several classes need prediction or "
            "score_CLASS for each.",
        ),
    ],
    release: ReleaseOption,
    cohort: CohortOption,
    output: JsonOutputOption = None,
) -> None:
    """Evaluate your model's predictions, and compare them with those of the released models.

    Provide out-of-fold predictions for all sessions of the cohort, or predictions for its test set
    only.

    \b
    Example:
      svdcurate score mine.csv --release releases/1.0.0 --cohort paralysis -o scores.json
    """
    validate_output_path(output, inputs=[predictions], suffixes=[".json"])
    scores = svdcurate.score(predictions, release=release, cohort=cohort)
    emit_findings(scores, format_score_summary(scores), output)
