"""`python -m benchmarks [NAME...]` runs the named benchmarks, by default the first three."""

import os
import sys
from importlib import import_module

BENCHMARK_NAMES = [
    "engine",
    "pipeline",
    "interfaces",
    "training",
    "classes",
    "accuracy",
    "matching",
    "screening",
    "review",
    "egg",
    "embedding",
    "hum",
    "indices",
    "segments",
    "scale",
    "tables",
    "travel",
    "visits",
]
DEFAULT_NAMES = BENCHMARK_NAMES[:3]


def main():
    """Run the function `main` of each benchmark module that `sys.argv` names."""
    # These must be set before a benchmark imports NumPy.
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    names = sys.argv[1:] or DEFAULT_NAMES
    for name in names:
        if name not in BENCHMARK_NAMES:
            sys.exit(f"Unknown benchmark {name!r}. Valid names: {', '.join(BENCHMARK_NAMES)}.")
    for name in names:
        import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
