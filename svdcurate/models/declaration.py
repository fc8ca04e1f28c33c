"""The metadata and settings that a model plug-in declares."""

from dataclasses import dataclass
from typing import Literal

from svdcurate.io.strict_model import StrictModel
from svdcurate.models.target import TargetKind


@dataclass(frozen=True)
class ModelDeclaration:
    """A model plug-in. Its module name is its key in `run.models` and `models` of params.yaml.

    Attributes
    ----------
    description
        A sentence for the report.
    names
        The module defines an Estimator for each name, in upper case. Defaults to the module name.
    inputs
        Inputs besides the curated table: MFCC frames, embeddings, or the sessions' dates and sites.
    settings
        The schema of its section of `models`. Every field needs a default.
    is_confound_baseline
        Whether it uses no voice features.
    private_names
        The names whose fitted models are never stored, and so never released or pushed.
    preload_modules
        Large libraries that a worker process must import first.
    targets
        The kinds of target that its models support. They are skipped in any other cohort.
    """

    description: str
    names: tuple[str, ...] = ()
    inputs: tuple[Literal["frames", "embeddings", "sessions"], ...] = ()
    settings: type[StrictModel] = StrictModel
    is_confound_baseline: bool = False
    private_names: tuple[str, ...] = ()
    preload_modules: tuple[str, ...] = ()
    targets: tuple[TargetKind, ...] = ("binary",)

    @property
    def uses_frame_utterance(self) -> bool:
        """Whether it is trained on one of `split.frame_utterances`, not on the cohort's set."""
        return "frames" in self.inputs or "embeddings" in self.inputs
