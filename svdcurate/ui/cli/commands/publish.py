"""The `publish` command."""

from enum import StrEnum
from typing import Annotated

from typer import Option, Typer

import svdcurate
from svdcurate.ui.cli.options import RemoteOption, VersionArgument

app = Typer()


class PublishTarget(StrEnum):
    """The choices of the option --to."""

    DVC = "dvc"
    ZENODO = "zenodo"


@app.command("publish")
def publish_release(
    version: VersionArgument,
    to: Annotated[
        PublishTarget, Option(help="The DVC remote, or a draft on Zenodo.")
    ] = PublishTarget.DVC,
    remote: RemoteOption = None,
    sandbox: Annotated[bool, Option("--sandbox", help="Use sandbox.zenodo.org.")] = False,
    zenodo_url: Annotated[
        str | None,
        Option(metavar="URL", help="Another server with Zenodo's API. Also read from ZENODO_URL."),
    ] = None,
    publish_for_good: Annotated[
        bool, Option("--publish-for-good", help="Publish the Zenodo draft. This is irreversible.")
    ] = False,
) -> None:
    """Push a release to a DVC remote and verify the upload, or deposit it on Zenodo.

    The Zenodo token is read from ZENODO_TOKEN, or with --sandbox from ZENODO_SANDBOX_TOKEN.

    \b
    Examples:
      svdcurate publish 1.0.0 --remote /mnt/lab/datasets
      svdcurate publish 1.0.0 --to zenodo --sandbox
    """
    svdcurate.publish(
        version,
        to=to.value,
        remote=remote,
        sandbox=sandbox,
        zenodo_url=zenodo_url,
        publish_for_good=publish_for_good,
    )
