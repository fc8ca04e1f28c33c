"""The SVD's built-in sources: the synthetic corpus, and the archives on Zenodo."""

import hashlib
import logging
from pathlib import Path

from platformdirs import user_cache_path

from svdcurate.corpora.base import BuiltinSource
from svdcurate.io.files import write_atomically
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.workspace.params import Params
lazy from svdcurate.corpora.svd.synthetic import write_demo_corpus
lazy from svdcurate.corpora.svd.zenodo import fetch_database, get_archive_paths

logger = logging.getLogger(__name__)


def _get_demo_directory_name() -> str:
    return f"demo-{compute_code_fingerprint('svdcurate.corpora.svd.synthetic')}"


def _compute_demo_state(params: Params, root: Path, state_directory: Path) -> str:
    return _get_demo_directory_name()


def _get_demo_archive_paths(params: Params, root: Path, state_directory: Path) -> list[Path]:
    return [state_directory / _get_demo_directory_name() / "data.zip"]


def _generate_demo_archive(
    params: Params, root: Path, state_directory: Path
) -> tuple[list[Path], None]:
    """Generate the archive unless it exists, and delete those of other code versions."""
    (archive_path,) = _get_demo_archive_paths(params, root, state_directory)
    if not archive_path.exists():
        logger.info("Generating the synthetic corpus.")
        for outdated_path in state_directory.glob("demo-*/data.zip"):
            outdated_path.unlink()
        with write_atomically(archive_path) as temporary_path:
            write_demo_corpus(temporary_path, seed=0)
    return [archive_path], None


def _compute_zenodo_state(params: Params, root: Path, state_directory: Path) -> str:
    return hashlib.sha256(params.source.zenodo.model_dump_json().encode()).hexdigest()


def _get_zenodo_archive_paths(params: Params, root: Path, state_directory: Path) -> list[Path]:
    return get_archive_paths(params.source.zenodo, _get_cache_directory(params, root))


def _download_zenodo_archives(
    params: Params, root: Path, state_directory: Path
) -> tuple[list[Path], Path | None]:
    cache_directory = _get_cache_directory(params, root)
    needs_metadata = params.source.metadata is None
    return fetch_database(params.source.zenodo, cache_directory, with_metadata=needs_metadata)


def _get_cache_directory(params: Params, root: Path) -> Path:
    if configured_path := params.source.zenodo.cache:
        return root / Path(configured_path).expanduser()
    return user_cache_path("svdcurate") / "archives"


BUILTIN_SOURCES = {
    "demo": BuiltinSource(
        compute_state=_compute_demo_state,
        get_archive_paths=_get_demo_archive_paths,
        prepare_archives=_generate_demo_archive,
        description="the synthetic corpus",
    ),
    "zenodo": BuiltinSource(
        compute_state=_compute_zenodo_state,
        get_archive_paths=_get_zenodo_archive_paths,
        prepare_archives=_download_zenodo_archives,
        description="the archives on Zenodo",
    ),
}
