"""A minimal release for tests that do not need tables."""

from svdcurate.releases.manifest import write_manifest
from svdcurate.releases.release import Release

RELEASE_METADATA = {
    "title": "Voices", "version": "1.0.0", "base": None, "date": "2025-01-01", "creators": [],
    "recordings": 1, "speakers": 1, "cohorts": [], "synthetic": True, "licence": "CC-BY-4.0",
    "software": {"svdcurate": "0"}, "rated_cohorts": [],
}  # fmt: skip


def create_minimal_release(parent_directory, version="1.0.0", **metadata):
    """Write and open a release that has only a card, and a manifest with `metadata`."""
    directory = parent_directory / version
    directory.mkdir()
    (directory / "README.md").write_text(f"Version {version}")
    write_manifest(directory, RELEASE_METADATA | {"version": version} | metadata)
    return Release.open(directory)
