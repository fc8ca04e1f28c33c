"""Detection of withdrawn speakers in a release that was built before their withdrawal."""

from collections.abc import Collection

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.corrections.bindings import Binding
from svdcurate.curation.corrections.csv_file import read_corrections
from svdcurate.curation.corrections.log import CorrectionLog, get_rows
from svdcurate.curation.digests import has_current_corrections
from svdcurate.curation.privacy.pseudonyms import CorpusKey
from svdcurate.errors import ReleaseError, WorkspaceError
from svdcurate.io.console import format_list
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.pipeline.upgrade import require_upgraded
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace

_IDENTITY_COLUMNS = ["speaker_id", "audio_hash"]


def require_no_withdrawn_speakers(workspace: Workspace, release: Release) -> None:
    """Raise ReleaseError if `release` has the audio or an id of a withdrawn speaker.

    Raise WorkspaceError if a withdrawal is not yet bound to its speaker.
    """
    log = None
    if workspace.params.format == FORMAT_VERSION:
        log = CorrectionLog(workspace)
        log.merge_into_file()
    corrections = read_corrections(workspace, get_workspace_corpus(workspace).id_dtype).corrections
    withdrawals = [row for row in get_rows(corrections).values() if row.action == "withdraw"]
    if not withdrawals:
        return
    require_upgraded(workspace)
    bindings = log.get_bindings(withdrawals) if log else {}
    key = log.key if log else None

    released_rows = read_table(release.directory / "features.parquet", _IDENTITY_COLUMNS).astype(
        "str"
    )
    candidates = set(released_rows.itertuples(index=False, name=None)) - _read_cured_rows(workspace)
    withdrawn_ids = []
    for row in withdrawals:
        binding = bindings.get(row, Binding())
        if binding == Binding():
            raise WorkspaceError(
                f"Nothing was published: the withdrawal of {row.session_id} in "
                f"{workspace.corrections_file} is not applied yet. Run `svdcurate repro` first."
            )
        audio_hashes = {recording.identity.audio_hash for recording in binding.recordings}
        speaker_ids = _get_released_ids(binding.speaker_ids, key)
        if any(
            speaker_id in speaker_ids or audio_hash in audio_hashes
            for speaker_id, audio_hash in candidates
        ):
            withdrawn_ids.append(row.session_id)
    if withdrawn_ids:
        raise ReleaseError(
            f"Nothing was published: {release.version} contains speakers who have withdrawn "
            f"({format_list(withdrawn_ids)}). Run `svdcurate repro`, create a new version with "
            "`svdcurate release VERSION`, and publish that."
        )


def _read_cured_rows(workspace: Workspace) -> set[tuple[str, ...]]:
    """Return the speaker ids and audio hashes of the cured table, or none if it is outdated.

    These rows may have a withdrawn speaker's former id, but belong to another person.
    """
    path = workspace.features_file
    if not path_exists(path):
        return set()
    if not has_current_corrections(workspace, read_table_metadata(path)):
        return set()
    return set(read_table(path, _IDENTITY_COLUMNS).astype("str").itertuples(index=False, name=None))


def _get_released_ids(speaker_ids: Collection[str], key: CorpusKey | None) -> set[str]:
    """Return the pseudonyms of `speaker_ids` under `key` and its previous keys, if it is set."""
    if key is None:
        return set(speaker_ids)
    return {
        candidate_key.pseudonymize("speaker", speaker_id)
        for candidate_key in (key, *key.previous)
        for speaker_id in speaker_ids
    }
