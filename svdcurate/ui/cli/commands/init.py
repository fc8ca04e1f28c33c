"""The `init` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import svdcurate
lazy from svdcurate.workspace.paths import Workspace
lazy from svdcurate.workspace.pulled_releases import quote_path

logger = logging.getLogger(__name__)

app = Typer()


@app.command("init")
def init_workspace(
    directory: Annotated[Path, Argument(metavar="DIR", help="The workspace directory.")],
    source: Annotated[
        list[str] | None,
        Option(
            metavar="demo|zenodo|PATH",
            help="Synthetic data, a download from Zenodo, or a directory or ZIP archive of "
            "recordings or of a release. Repeat it to pool releases, each as PATH or NAME=PATH.",
        ),
    ] = None,
    metadata: Annotated[
        Path | None,
        Option(metavar="TABLE", help="The metadata table, if the source does not contain it."),
    ] = None,
    corpus: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="svd, voiced, pvqd, bids, or table for a custom corpus. Detected by default.",
        ),
    ] = None,
    key: Annotated[
        Path | None,
        Option(metavar="FILE", help="An existing key.json, for a clone of a private corpus."),
    ] = None,
    new_key: Annotated[
        bool,
        Option("--new-key", help="Replace the key of a private corpus. All pseudonyms change."),
    ] = False,
) -> None:
    """Create a workspace, or change its source. Your files are never overwritten.

    \b
    Example:
      svdcurate init ws --source releases/1.0.0
      svdcurate init ws --source svd-1.0.0.zip --source berlin=clinic/releases/2.0.0
      svdcurate init ws --source ~/svd/data.zip
      svdcurate init ws --source recordings/ --metadata visits.xlsx
    """
    root = svdcurate.init(
        directory, source=source, metadata=metadata, corpus=corpus, key=key, new_key=new_key
    )
    workspace = Workspace(root)
    source_params = workspace.params.source
    if isinstance(source_params.location, dict):
        description = f"pools the corpora {', '.join(source_params.location)}"
    else:
        description = f"has the source {source_params.location} ({source_params.corpus})"
    logger.info(f"The workspace in {workspace.root} {description}.")
    if workspace.root != Path.cwd().resolve():
        logger.info(f"Next: cd {quote_path(directory)} && svdcurate repro")
