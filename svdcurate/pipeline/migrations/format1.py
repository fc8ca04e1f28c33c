"""Migration from format 1 to format 2."""

import logging
from pathlib import Path

from svdcurate.io.files import read_json, write_json
from svdcurate.pipeline.generated_files import RECORD_PATH
from svdcurate.workspace import remotes
from svdcurate.workspace.editing import delete_key, edit_yaml
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.relocation import record_previous_root

logger = logging.getLogger(__name__)

# Format 1 stored no generation record. This is the record of the files that it generated.
_RECORD_FILE = Path(__file__).with_name("format1_record.json")
_DEFAULT_SCREENING_MEASURES = {
    "f0_median_hz": "log",
    "jitter_local_pct": "log",
    "shimmer_local_pct": "log",
    "hnr_db": "none",
    "cpps_db": "none",
    "band_ratio_db": "none",
}


def migrate_workspace(workspace: Workspace) -> None:
    """Migrate the DVC config, the generation record and params.yaml of `workspace`."""
    remotes.disable_analytics(workspace.root)
    migrate_default_remote(workspace)
    # This overwrites the untracked record that remains after the checkout of a format-1 tag.
    write_json(workspace.root / RECORD_PATH, read_json(_RECORD_FILE))
    migrate_params(workspace.params_file)


def migrate_default_remote(workspace: Workspace) -> None:
    """Replace the absolute path of the default remote, published/, with a relative one."""
    remote_urls = remotes.read_remote_urls(workspace.root)
    if not remote_urls:
        return
    name, url = next(iter(remote_urls.items()))
    path = Path(url)
    if not (name.startswith("releases-") and path.is_absolute() and path.name == "published"):
        return
    if path != workspace.published_directory:
        if path.parent.exists() and not workspace.published_directory.is_dir():
            return  # the directory of another workspace, such as the origin of this clone
        record_previous_root(workspace, path.parent)
    logger.info(f"The remote {url} is now this workspace's published/, as a relative path.")
    remotes.set_remote_url(workspace.root, name, remotes.DEFAULT_URL)  # tags refer to `name`


def migrate_params(path: Path) -> None:
    """Remove `release.base`, and `band_ratio_db` from an unedited `screening.measures`."""
    with edit_yaml(path) as params:
        release = params["release"]
        if "base" in release:
            value = release["base"] or "null"
            logger.warning(f"{path}: release.base ({value}) is no longer used, and is removed.")
            delete_key(release, "base")
        measures = params.get("screening", {}).get("measures")
        if measures == _DEFAULT_SCREENING_MEASURES:
            delete_key(measures, "band_ratio_db")  # its outliers depend on the microphone
