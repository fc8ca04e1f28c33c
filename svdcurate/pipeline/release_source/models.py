"""The models and scores that cannot be computed from a source release."""

from collections.abc import Sequence

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.console import format_list
from svdcurate.models.base import RecordingTables, get_estimator
from svdcurate.models.registry import get_declaration, is_user_estimator
from svdcurate.models.tasks import Task
from svdcurate.workspace.paths import Workspace

NO_AUDIO_REASON = "it needs the audio, and the source is a release"
_NO_DATES_REASON = "it needs the recording dates, and the source is a release"


def find_unavailable_results(
    workspace: Workspace,
    plug_in_name: str,
    task: Task,
    recordings: RecordingTables,
    utterances: list[str],
) -> dict[str, str]:
    """Return the reason for each model or metric of a plug-in whose input the source lacks."""
    if workspace.params.source.has_audio:
        return {}
    declaration = get_declaration(plug_in_name)
    if declaration.uses_frame_utterance:
        return dict.fromkeys(declaration.names, NO_AUDIO_REASON)
    reasons = {"changed_elsewhere": NO_AUDIO_REASON} if task.makes_decisions else {}
    if is_user_estimator(plug_in_name):
        return reasons
    missing_columns = CorpusInfo.load(workspace.corpus_file).missing_columns
    for name in declaration.names:
        estimator = get_estimator(name, task.target.kind)
        if "recording_date" in estimator.covariates:
            reasons[name] = _NO_DATES_REASON
        elif missing_columns and utterances:
            inputs = estimator.build_instances(recordings, utterances).columns
            if columns := [column for column in missing_columns if _is_input(column, inputs)]:
                reasons[name] = f"it needs {format_list(columns)}, which the source release lacks"
    return reasons


def _is_input(column: str, inputs: Sequence[str]) -> bool:
    """Return whether `inputs` has `column`, possibly with the suffix of an utterance."""
    return any(name == column or name.startswith(f"{column}_") for name in inputs)
