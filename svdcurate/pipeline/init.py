"""Creation and reconfiguration of a workspace, without overwriting the user's files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from svdcurate.corpora.base import Corpus
from svdcurate.corpora.registry import CORPORA
from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.corrections.journal import JOURNAL_PATH
from svdcurate.curation.corrections.log import create_corrections_file
from svdcurate.curation.privacy.commit_hook import install_commit_hook
from svdcurate.curation.privacy.git_isolation import exclude_key_file
from svdcurate.curation.privacy.key_file import read_key
from svdcurate.curation.privacy.key_policy import is_key_required
from svdcurate.curation.privacy.keys import create_key, import_key, load_key
from svdcurate.errors import SourceError, UsageError, WorkspaceError
from svdcurate.io.files import write_json, write_text
from svdcurate.io.paths import is_file
from svdcurate.models.settings import parse_models_section
from svdcurate.pipeline.corpus_selection import (
    find_corpus_by_source_name,
    select_corpus,
    switch_corpus,
)
from svdcurate.pipeline.generated_files import RECORD_PATH, build_record, render_files
from svdcurate.pipeline.migrations.format2 import migrate_key
from svdcurate.pipeline.upgrade import upgrade_workspace
from svdcurate.releases.lookup import is_release_path
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.editing import append_missing_lines, edit_yaml
from svdcurate.workspace.git import commit_paths, run_git
from svdcurate.workspace.params import DEFAULT_CORPUS
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.relocation import format_portable_path
from svdcurate.workspace.remotes import disable_analytics
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
lazy from svdcurate.pipeline.release_source.pool.members import (
    PoolSource,
    name_pool_sources,
    open_pool_source,
    select_source_corpus,
)
lazy from svdcurate.pipeline.release_source.pool.validation import validate_pool
lazy from svdcurate.pipeline.release_source.settings import (
    copy_released_settings,
    require_no_corrections,
    set_release_source,
    validate_release_options,
)
lazy from svdcurate.releases.release import Release

logger = logging.getLogger(__name__)

_REPOSITORY_FILES = [".gitignore", ".dvcignore", ".dvc/.gitignore", ".dvc/config"]
_GITIGNORE_PATTERNS = ["/.svdcurate/", "/published/", "/data/*", "!/data/README.md"]


def init_workspace(
    root: Path,
    *,
    source: str | Sequence[str] | None,
    metadata: Path | None,
    corpus: str | None = None,
    key: Path | None = None,
    new_key: bool = False,
) -> Workspace:
    """Create the missing files of the workspace `root`, upgrade it, and set its source and corpus.

    Several values of `source` are releases to pool, each as PATH or NAME=PATH.
    For a private corpus, import the key file `key`, create a key if `new_key`, and validate the
    key.
    """
    workspace = Workspace(root.expanduser().resolve())
    if workspace.root.is_file():
        raise UsageError(
            f"{root} is a file. Specify a directory, and pass data with --source or --metadata."
        )
    root = workspace.root
    pool: dict[str, PoolSource] = {}
    if source is not None and not isinstance(source, str):
        if len(source) > 1:
            pool = _open_pool(workspace, source)
        source = source[0] if len(source) == 1 else None
    builtin_corpus = find_corpus_by_source_name(source) if source else None
    source_path = None
    if source is not None and builtin_corpus is None:
        source_path = _resolve_existing_path(Path(source), "--source")
    metadata_path = None if metadata is None else _resolve_existing_path(metadata, "--metadata")
    pipeline_path = root / "dvc.yaml"
    if pipeline_path.exists() and "svdcurate stage" not in pipeline_path.read_text("utf-8"):
        raise WorkspaceError(
            f"{pipeline_path} belongs to another project. Choose another directory."
        )

    current_corpus = get_workspace_corpus(workspace) if workspace.params_file.exists() else None
    old_corpus = current_corpus or CORPORA.load(DEFAULT_CORPUS)
    had_audio = current_corpus is None or workspace.params.source.has_audio
    releases = {name: pool_source.release for name, pool_source in pool.items()}
    release_paths = [pool_source.path for pool_source in pool.values()]
    if source_path is not None and is_release_path(source_path):
        release = Release.open(source_path)
        releases = {release.corpus.name: release}
        release_paths = [source_path]
    if releases:
        new_corpus = select_source_corpus(list(releases.values()))
        validate_release_options(new_corpus, metadata_path, corpus)
        if current_corpus is not None and (had_audio or new_corpus != old_corpus):
            require_no_corrections(workspace, "pooled" if pool else release.version, release_paths)
    elif corpus:
        new_corpus = CORPORA.load(corpus.lower())
    elif builtin_corpus is not None:
        new_corpus = builtin_corpus
    elif source_path is not None:
        new_corpus = select_corpus(source_path, metadata_path, current_corpus, [root])
    else:
        new_corpus = old_corpus
    is_corpus_changed = new_corpus != old_corpus
    has_source = source is not None or bool(pool)
    if (is_corpus_changed and not has_source) or builtin_corpus not in (
        None,
        new_corpus,
    ):
        raise UsageError(
            f"The corpus {new_corpus.name} needs its directory or ZIP archive. Pass --source PATH."
        )

    key_path = None if key is None else key.expanduser().resolve()
    _validate_key_options(new_corpus, key_path, new_key=new_key)

    root.mkdir(parents=True, exist_ok=True)
    with workspace.acquire_lock():
        _create_missing_files(workspace, new_corpus)
        append_missing_lines(root / ".gitignore", _GITIGNORE_PATTERNS)
        _init_repositories(root)
        if key_path is not None:
            exclude_key_file(root, key_path)
        if current_corpus is not None:
            parse_models_section(workspace.params, workspace.params_file)
            upgrade_workspace(workspace)
        with edit_yaml(workspace.params_file) as params:
            if is_corpus_changed:
                switch_corpus(params, old_corpus, new_corpus)
            if releases:
                if had_audio or is_corpus_changed:
                    copy_released_settings(releases, params, root)
                set_release_source(releases, params)
            elif source is not None and not had_audio:
                params["source"]["kind"] = "audio"
            if source == "demo" and params["source"]["location"] != "demo":
                params["source"]["metadata"] = None  # it describes the previous source
            if pool:
                params["source"]["location"] = {
                    name: format_portable_path(pool_source.path, root, ())
                    for name, pool_source in pool.items()
                }
            elif source_path is not None:
                location = format_portable_path(source_path, root, new_corpus.builtin_sources)
                params["source"]["location"] = location
            elif source is not None:
                params["source"]["location"] = source.lower()
            if metadata_path is not None:
                params["source"]["metadata"] = format_portable_path(metadata_path, root, ())
        if new_corpus.public and not old_corpus.public:
            _back_up_private_corrections(workspace)
        # Workspace caches params.yaml, so each call below gets a new instance.
        upgrade_workspace(Workspace(root))
        disable_analytics(root)
        if key_path is not None:
            import_key(Workspace(root), key_path)
        if new_key:
            create_key(Workspace(root))
        migrate_key(Workspace(root))
        if is_key_required(Workspace(root)):
            # This must precede the commit: a committed params.yaml marks a possible clone.
            load_key(Workspace(root))
        if not run_git(root, "rev-parse", "--verify", "HEAD", check=False):
            _create_initial_commit(root, new_corpus)
        if not new_corpus.public:
            install_commit_hook(root)
    return Workspace(root)


def _open_pool(workspace: Workspace, sources: Sequence[str]) -> dict[str, PoolSource]:
    """Open and validate the releases `sources`. One that `workspace` pools keeps its name."""
    location = workspace.params.source.location if workspace.params_file.exists() else None
    current_names = {}
    if isinstance(location, dict):
        current_names = {workspace.resolve_path(path): name for name, path in location.items()}
    pool = name_pool_sources([open_pool_source(source) for source in sources], current_names)
    validate_pool({name: pool_source.release for name, pool_source in pool.items()})
    return pool


def _validate_key_options(corpus: Corpus, key_path: Path | None, *, new_key: bool) -> None:
    """Raise an error for invalid --key or --new-key options, before any file is written."""
    if key_path is not None and new_key:
        raise UsageError("--key and --new-key exclude each other. Pass only one of them.")
    if corpus.public and (key_path is not None or new_key):
        raise UsageError(
            f"The corpus {corpus.name} is public and has no key. Omit --key and --new-key, or "
            "name your private corpus with --source and --metadata."
        )
    if key_path is not None:
        if not is_file(key_path):
            raise UsageError(f"{key_path} is not a file. --key requires a copy of key.json.")
        read_key(key_path)


def _create_initial_commit(root: Path, corpus: Corpus) -> None:
    """Commit the workspace's configuration, because `dvc exp` requires a commit."""
    paths = [*render_files(), RECORD_PATH, "params.yaml", *_REPOSITORY_FILES]
    if corpus.public:
        paths.append("corrections.csv")
    commit_paths(root, "Initialize the workspace", paths)
    if is_key_required(Workspace(root)):
        load_key(Workspace(root))  # commits the key's record, now that HEAD exists


def _create_missing_files(workspace: Workspace, corpus: Corpus) -> None:
    """Create params.yaml, corrections.csv and, in a new workspace, the generated files."""
    root = workspace.root
    files = {"params.yaml": (TEMPLATE_DIRECTORY / "params.yaml").read_text("utf-8")}
    if not (root / "dvc.yaml").exists() and not (root / "params.yaml").exists():
        generated_files = render_files(corpus.name)
        files |= generated_files
        # With the record, an existing file counts as edited, and is kept.
        write_json(root / RECORD_PATH, build_record(generated_files))
    for name, text in files.items():
        if not (root / name).exists():
            write_text(root / name, text)
    if not workspace.corrections_file.exists():
        create_corrections_file(workspace)


def _back_up_private_corrections(workspace: Workspace) -> None:
    """Move corrections.csv to an ignored backup, because a public corpus commits that file."""
    backup_path = workspace.root / f"corrections.csv.private-{workspace.corrections_hash[:8]}"
    (workspace.root / JOURNAL_PATH).unlink(missing_ok=True)  # it would restore the private rows
    workspace.corrections_file.replace(backup_path)
    create_corrections_file(workspace)
    logger.warning(
        f"The corrections of the private corpus are now in {backup_path}, which git ignores."
    )


def _resolve_existing_path(path: Path, option: str) -> Path:
    """Return `path` as an absolute path. Raise SourceError, naming `option`, if it is missing."""
    path = path.expanduser().resolve()
    if path.exists():
        return path
    if option == "--source":
        corpora = CORPORA.load_all().values()
        builtin_sources = [name for corpus in corpora for name in corpus.builtin_sources]
        valid_values = ", ".join([*builtin_sources, "a directory or a ZIP archive"])
    else:
        valid_values = "a table"
    raise SourceError(f"{path} does not exist. {option} takes {valid_values}.")


def _init_repositories(root: Path) -> None:
    """Run `git init` and `dvc init` in `root`, unless it is already a DVC project under git."""
    if (root / ".dvc").is_dir() and run_git(root, "rev-parse", "--git-dir", check=False):
        return
    # Create a repository even inside another one, so that their version tags cannot collide.
    if not (root / ".git").exists():
        run_git(root, "init", "--quiet")
    if not (root / ".dvc").is_dir():
        run_dvc(root, "init")
