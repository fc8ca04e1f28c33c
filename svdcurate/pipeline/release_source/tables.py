"""Converting source releases to the tables of a workspace."""

from dataclasses import dataclass, replace

import pandas as pd

from svdcurate.corpora.info import CorpusInfo, SourceRelease
from svdcurate.curation.annotations import SESSION_COLUMNS
from svdcurate.curation.visit_columns import VISIT_COLUMNS, add_visit_columns
from svdcurate.io.tables.metadata import Provenance
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.tables.schema import load_schema
from svdcurate.releases.release import Release
from svdcurate.splits.reasons import SessionExclusion
from svdcurate.splits.summary_types import is_class_summary, read_split_summary
from svdcurate.workspace.paths import Workspace


@dataclass(frozen=True)
class SourceTables:
    """The content of the source releases, with the columns of the current format."""

    corpus: CorpusInfo
    provenance: Provenance
    features: pd.DataFrame
    exclusions: pd.DataFrame
    indices: pd.DataFrame
    sessions: pd.DataFrame


def read_release_tables(release: Release, workspace: Workspace) -> SourceTables:
    """Read the tables of `release` in the schemas of `workspace`.

    A column that the release lacks is null.
    """
    features_schema = workspace.load_schema("features")
    features = read_table(release.directory / "features.parquet")
    features = add_visit_columns(features.drop(columns="split", errors="ignore"))
    released_columns = load_schema("features", release.directory / "schemas").columns
    extra_columns = {
        name: released_columns[name] for name in features if name not in features_schema.columns
    }
    missing_columns = [
        name
        for name, column in features_schema.columns.items()
        if name not in features and column.nullable
    ]
    corpus_columns = {
        name: column for name, column in release.corpus.columns.items() if name not in VISIT_COLUMNS
    }
    corpus = replace(
        release.corpus,
        licence=_get_licence(release),
        columns=corpus_columns | extra_columns,
        origin=f"version {release.version} of “{release.manifest['title']}”",
        sources=[_describe_source(release, missing_columns), *release.corpus.sources],
    )
    indices = pd.DataFrame()
    if "indices.parquet" in release.manifest["files"]:
        indices = read_table(release.directory / "indices.parquet")
    provenance = Provenance(
        corpus=corpus.name,
        synthetic=release.manifest["synthetic"],
        engine=release.manifest["engine"],
        engine_probe=release.manifest["engine_probe"],
        labels_complete=release.manifest["labels_complete"],
    )
    return SourceTables(
        corpus=corpus,
        provenance=provenance,
        features=features.reindex(columns=[*features, *missing_columns]),
        exclusions=read_table(release.directory / "exclusions.parquet"),
        indices=indices.reindex(columns=list(workspace.load_schema("indices").columns)),
        sessions=_build_sessions(release, features),
    )


def _get_licence(release: Release) -> str | None:
    return release.manifest.get("licence", release.corpus.licence)


def _describe_source(release: Release, missing_columns: list[str]) -> SourceRelease:
    manifest = release.manifest
    return SourceRelease(
        title=manifest["title"],
        version=release.version,
        date=manifest["date"],
        creators=manifest["creators"],
        url=manifest.get("url"),
        sha256=manifest["sha256"],
        svdcurate=manifest["software"]["svdcurate"],
        missing_columns=missing_columns,
        licence=_get_licence(release),
    )


def _build_sessions(release: Release, features: pd.DataFrame) -> pd.DataFrame:
    """Return the table of sessions, with what `release` records of the sessions that it omits."""
    columns = [*SESSION_COLUMNS, "site", "synthetic", "repeat_session", "ever_patient"]
    columns += ["visit", "visit_index"]
    if release.corpus.members:
        columns.append("corpus")
    sessions = features.drop_duplicates("session_id").reindex(columns=columns)
    # A release without `visit_index` marks only each speaker's first session. Ages order the rest.
    unordered_ids = sessions.loc[sessions["visit_index"].isna(), "speaker_id"]
    has_indices = ~sessions["speaker_id"].isin(unordered_ids)
    sessions = sessions.assign(known_index=sessions["visit_index"].where(has_indices))
    sort_columns = ["repeat_session", "known_index", "age", "session_id"]
    sessions = sessions.sort_values(sort_columns, ignore_index=True)
    speaker_ids = sessions["speaker_id"]
    patient_ids = speaker_ids[sessions["healthy"].eq(False).fillna(False)]
    is_ever_patient = sessions["ever_patient"].astype("boolean").fillna(False)
    is_ever_patient |= speaker_ids.isin(
        _find_omitted_speakers(release, SessionExclusion.PATIENT_IN_OTHER_SESSION)
    )
    is_singer = speaker_ids.isin(_find_omitted_speakers(release, SessionExclusion.SINGER))
    singer_ids = features.loc[features["singer"], "speaker_id"]
    return sessions.drop(columns=["repeat_session", "ever_patient", "known_index"]).assign(
        session_index=sessions.groupby("speaker_id").cumcount(),
        patient_in_omitted_session=is_ever_patient & ~speaker_ids.isin(patient_ids),
        singer_in_omitted_session=is_singer & ~speaker_ids.isin(singer_ids),
        labels_complete=release.manifest["labels_complete"],
        recording_date=None,
        diagnosis="",
        unknown_labels="",
        given_id="",
        given_speaker_id="",
        given_site=None,
    )


def _find_omitted_speakers(release: Release, reason: SessionExclusion) -> list[int | str]:
    """Return the speakers whom any cohort of `release` leaves out for `reason`."""
    speaker_ids = []
    for cohort in release.list_file_stems("splits", ".parquet"):
        summary = read_split_summary(release.directory / "splits" / f"{cohort}.json")
        if is_class_summary(summary):
            rows = summary["left_out"]
            speaker_ids += [row["speaker_id"] for row in rows if row["reason"] == reason]
    return speaker_ids
