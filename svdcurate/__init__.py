"""The Saarbrücken Voice Database as a validated, versioned feature dataset."""

from svdcurate.errors import (
    ReleaseError,
    RemoteError,
    SourceError,
    StorageError,
    SvdcurateError,
    TableError,
    UnusableAudioError,
    UsageError,
    WorkspaceError,
)
from svdcurate.version import __version__
lazy from svdcurate.analysis.audit.api import audit
lazy from svdcurate.analysis.describe.api import describe
lazy from svdcurate.analysis.describe.methods import methods
lazy from svdcurate.analysis.indices.api import indices
lazy from svdcurate.analysis.query import query
lazy from svdcurate.analysis.scoring.audio import Clip, CohortAudio
lazy from svdcurate.analysis.scoring.predict import predict
lazy from svdcurate.analysis.scoring.score import score
lazy from svdcurate.analysis.visits.api import change, reliability
lazy from svdcurate.curation.outliers.transformer import OutlierLimits
lazy from svdcurate.dataset.facade import Dataset
lazy from svdcurate.dataset.loading import load
lazy from svdcurate.dsp.synthesis import synthesize_vowel
lazy from svdcurate.features.segments import segment
lazy from svdcurate.features.table import frames, measure
lazy from svdcurate.models.stored_model import Model
lazy from svdcurate.pipeline.api import experiment, init, publish, release, repro
lazy from svdcurate.pipeline.correction_commands import reinstate, resolve
lazy from svdcurate.releases.diff import diff
lazy from svdcurate.releases.release import verify
lazy from svdcurate.ui.review.server import Review, review

__all__ = [
    "Clip",
    "CohortAudio",
    "Dataset",
    "Model",
    "OutlierLimits",
    "ReleaseError",
    "RemoteError",
    "Review",
    "SourceError",
    "StorageError",
    "SvdcurateError",
    "TableError",
    "UnusableAudioError",
    "UsageError",
    "WorkspaceError",
    "__version__",
    "audit",
    "change",
    "describe",
    "diff",
    "experiment",
    "frames",
    "indices",
    "init",
    "load",
    "measure",
    "methods",
    "predict",
    "publish",
    "query",
    "reinstate",
    "release",
    "reliability",
    "repro",
    "resolve",
    "review",
    "score",
    "segment",
    "synthesize_vowel",
    "verify",
]
