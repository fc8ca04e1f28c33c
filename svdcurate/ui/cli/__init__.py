"""The command-line interface: the root application and its entry point."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings

import typer

from svdcurate.errors import SvdcurateError, wrap_os_errors
from svdcurate.ui.cli.commands import (
    audit,
    change,
    check,
    describe,
    diff,
    experiment,
    indices,
    init,
    measure,
    methods,
    predict,
    publish,
    query,
    reinstate,
    release,
    reliability,
    repro,
    resolve,
    review,
    score,
    segment,
    stage,
    step,
    verify,
)
from svdcurate.ui.cli.logging_setup import log_to_stderr
from svdcurate.version import __version__

logger = logging.getLogger(__name__)

_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130
_GC_THRESHOLD = 200_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# --help lists the commands in this order.
app.add_typer(init.app)
app.add_typer(repro.app)
app.add_typer(stage.app)
app.add_typer(step.app)
app.add_typer(review.app)
app.add_typer(resolve.app)
app.add_typer(reinstate.app)
app.add_typer(measure.app)
app.add_typer(segment.app)
app.add_typer(check.app)
app.add_typer(indices.app)
app.add_typer(query.app)
app.add_typer(describe.app)
app.add_typer(reliability.app)
app.add_typer(change.app)
app.add_typer(methods.app)
app.add_typer(experiment.app)
app.add_typer(audit.app)
app.add_typer(score.app)
app.add_typer(predict.app)
app.add_typer(release.app)
app.add_typer(verify.app)
app.add_typer(diff.app)
app.add_typer(publish.app)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    """Build a validated, versioned feature dataset from the Saarbrücken Voice Database.

    Exit status: 0 on success; 1 if the command completed with findings; 2 on an error.

    \b
    Example:
      svdcurate init ws && cd ws && svdcurate repro
    """
    if version:
        print(f"svdcurate {__version__}")
        raise typer.Exit


@log_to_stderr()
def main() -> None:
    """Run the command in `sys.argv`. Report an SvdcurateError as a message and exit status 2."""
    _configure_process()
    try:
        with wrap_os_errors():
            app(prog_name="svdcurate")
    except SystemExit as system_exit:
        if system_exit.code == _EXIT_INTERRUPTED:
            logger.warning(
                "Interrupted. Completed work is saved; run the same command again to resume."
            )
        raise
    except SvdcurateError as error:
        logger.error(f"Error: {error}")
        sys.exit(_EXIT_ERROR)


def _configure_process() -> None:
    """Apply the process-wide settings that the library must not impose on its callers."""
    # The matrices are small, and the worker processes already occupy all cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Arrow's default allocator retains freed memory, which NumPy then cannot reuse.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing pandas, scikit-learn or torch creates a million long-lived objects. Garbage
    # collection passes over them, at run time and at exit, would take a third of a short stage.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    # After an SvdcurateError, joblib would also warn about its cancelled tasks.
    warnings.filterwarnings("ignore", category=UserWarning, module="joblib.parallel")
    # The locale's encoding may be unable to represent a character of a file name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
