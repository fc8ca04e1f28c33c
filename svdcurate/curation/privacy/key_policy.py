"""The condition under which a workspace needs a key."""

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.privacy.keys import has_key_records
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY


def is_key_required(workspace: Workspace) -> bool:
    """Return whether `workspace` has private ids to pseudonymize, or corrections to encrypt.

    The ids of a source release are pseudonyms already.
    """
    if get_workspace_corpus(workspace).public:
        return False
    return (
        workspace.params.source.has_audio
        or has_edited_corrections(workspace)
        or has_key_records(workspace)
    )


def has_edited_corrections(workspace: Workspace) -> bool:
    """Return whether corrections.csv has a line that its template does not have."""
    if not workspace.corrections_file.exists():
        return False
    template_lines = (TEMPLATE_DIRECTORY / "corrections.csv").read_bytes().splitlines()
    lines = workspace.corrections_file.read_bytes().splitlines()
    return any(line and not line.startswith(b"#") for line in set(lines) - set(template_lines))
