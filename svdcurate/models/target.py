"""The description of what a model predicts."""

from dataclasses import dataclass
from typing import Literal, Self, TypedDict

type TargetKind = Literal["binary", "multiclass", "rating"]

TARGET_KINDS: tuple[TargetKind, ...] = ("binary", "multiclass", "rating")


class StoredTarget(TypedDict):
    """A `Target` as JSON, in a model file or a manifest."""

    kind: TargetKind
    class_names: list[str]
    rating: str | None


@dataclass(frozen=True)
class Target:
    """What a model predicts. The default is a case (1) or a control (0).

    Attributes
    ----------
    kind : {"binary", "multiclass", "rating"}
        The type of the target.
    class_names : tuple of str
        The classes of a multiclass target, in the order of params.yaml. A label is an index of it.
    rating : str or None
        The name of the rating, if the target is one.
    """

    kind: TargetKind = "binary"
    class_names: tuple[str, ...] = ()
    rating: str | None = None

    @property
    def score_count(self) -> int:
        """The number of score columns: one per class of a multiclass target, and otherwise 1."""
        return len(self.class_names) or 1

    def to_dict(self) -> StoredTarget:
        """Return the target in a form that can be stored as JSON."""
        return {"kind": self.kind, "class_names": list(self.class_names), "rating": self.rating}

    @classmethod
    def from_dict(cls, stored: StoredTarget) -> Self:
        """Return the target that `to_dict` stored."""
        return cls(stored["kind"], tuple(stored["class_names"]), stored["rating"])


BINARY_TARGET = Target()
