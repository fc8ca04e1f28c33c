"""The dataset that new recordings are compared with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from svdcurate.corpora.info import get_corpus_key
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.errors import SvdcurateError, UsageError, WorkspaceError
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.tables.metadata import Provenance
from svdcurate.io.tables.parquet import read_table_metadata
from svdcurate.io.tables.schema import TableSchema, load_schema
from svdcurate.releases.release import Release, find_latest_release
from svdcurate.workspace.paths import Workspace


@dataclass(frozen=True)
class ReferenceDataset:
    """The features and screening limits of a release, or of a workspace's current outputs."""

    name: str  # the name displayed in messages, such as "version 1.0.0"
    features_path: Path
    limits: ScreeningLimits
    schema: TableSchema
    provenance: Provenance
    feature_groups: tuple[str, ...] | None = None  # groups to measure; None selects the defaults

    @classmethod
    def from_release(cls, release: Release) -> Self:
        """Load the reference dataset of `release`."""
        name = f"version {release.version}"
        if release.manifest["synthetic"]:
            name = f"SYNTHETIC {name}"
        return cls(
            name=name,
            features_path=release.directory / "features.parquet",
            limits=ScreeningLimits.load(release.directory / "limits" / "screening.json"),
            schema=load_schema("features", release.directory / "schemas"),
            provenance=release.manifest,
        )

    @classmethod
    def from_workspace(cls, workspace: Workspace) -> Self:
        """Load the current, unreleased outputs of `workspace`."""
        provenance = read_table_metadata(workspace.features_file)
        limits_path = workspace.get_limits_file("screening")
        if not limits_path.exists():
            raise WorkspaceError(f"{limits_path} does not exist yet. Run `svdcurate repro` first.")
        description = "SYNTHETIC workspace" if provenance["synthetic"] else "workspace"
        return cls(
            name=f"the unreleased {description}",
            features_path=workspace.features_file,
            limits=ScreeningLimits.load(limits_path),
            schema=workspace.load_schema("features"),
            provenance=provenance,
        )

    @classmethod
    def resolve(cls, release: str | Path | None) -> Self:
        """Load `release`, or if it is None the latest release of the enclosing workspace.

        If that workspace has no release, load its current outputs.
        """
        if release is not None:
            return cls.from_release(Release.open(release))
        try:
            workspace = Workspace.find()
        except SvdcurateError as error:
            raise UsageError("Specify the release to check against: --release DIR.") from error
        corpus_key = None
        if workspace.features_file.exists():
            corpus_key = get_corpus_key(read_table_metadata(workspace.features_file))
        if (latest_release := find_latest_release(workspace, corpus_key)) is not None:
            return cls.from_release(latest_release)
        return cls.from_workspace(workspace)

    @property
    def settings(self) -> MeasurementSettings:
        """The settings that make new measurements comparable with this dataset's."""
        return MeasurementSettings.parse(
            features=self.feature_groups, pitch_range=self.provenance["engine"]["pitch_range"]
        )

    @property
    def screened_measures(self) -> list[str]:
        """The sorted names of the measures that have limits in any screening group."""
        return sorted({name for fences in self.limits.groups.values() for name in fences})
