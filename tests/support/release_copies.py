"""Modified copies of a release, with valid checksums."""

import shutil

from svdcurate.releases.manifest import read_manifest, write_manifest
from tests.support.helpers import edit_params


def copy_release(release, directory, *, manifest=frozendict(), **sections):
    """Copy `release` to `directory`, and update its `manifest` and `sections` of params.yaml."""
    shutil.copytree(release, directory)
    with edit_params(directory) as params:
        for section, values in sections.items():
            params[section].update(values)
    metadata = {**read_manifest(directory), **manifest}
    del metadata["files"], metadata["sha256"]
    write_manifest(directory, metadata)
    return directory
