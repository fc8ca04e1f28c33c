"""The stages of dvc.yaml, and the steps that each runs in one process.

Starting Python and its libraries takes longer than most steps, so there are few stages.
"""

STAGES = {
    "cure": ("source", "index", "measure", "cure"),
    "split": ("parts", "split", "limits", "screening_limits"),
    "baseline": ("baseline", "metrics", "tested_on", "redact_scores"),
    "report": ("report",),
}
# The steps that replace those of STAGES if the source is a release.
RELEASE_SOURCE_STAGES = {"cure": ("import_release",)}
STEPS = tuple(
    step for steps in (*STAGES.values(), *RELEASE_SOURCE_STAGES.values()) for step in steps
)
PER_COHORT_STEPS = ("split", "limits")
