"""Regenerate praat_references.json: run the tests that use the fixture `praat` against Praat.

Run it with `make praat-references`, which installs praat-parselmouth.
"""

import json
import sys

import parselmouth
import pytest

from svdcurate.io.files import write_text
from tests.support import praat
from tests.support.praat_references import (
    RECORDER_KEY,
    REFERENCES_PATH,
    compute_signature,
    describe_request,
)


class ReferenceRecorder:
    """A pytest plugin that runs Praat for the fixture `praat` and collects the results."""

    def __init__(self):
        self.json_lines = set()

    def pytest_configure(self, config):
        config.stash[RECORDER_KEY] = self.run_analysis

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if "praat" in item.fixturenames]

    def run_analysis(self, analysis, samples, sample_rate, **options):
        """Run the function `analysis` of praat.py, and record and return its result."""
        result = getattr(praat, analysis)(praat.create_sound(samples, sample_rate), **options)
        reference = {
            "request": describe_request(analysis, samples, sample_rate, options),
            "signature": compute_signature(samples).round(8).tolist(),
            "result": result,
        }
        self.json_lines.add(json.dumps(reference))
        return result


def main():
    recorder = ReferenceRecorder()
    tests_directory = REFERENCES_PATH.parents[1]
    exit_code = pytest.main(["--quiet", str(tests_directory)], plugins=[recorder])
    if exit_code != pytest.ExitCode.OK:
        sys.exit(f"The tests failed against Praat, so {REFERENCES_PATH.name} is unchanged.")
    # One reference per line keeps diffs readable.
    references = ",\n".join(sorted(recorder.json_lines))
    version = json.dumps(parselmouth.PRAAT_VERSION)
    write_text(
        REFERENCES_PATH, f'{{"praat_version": {version}, "references": [\n{references}\n]}}\n'
    )


if __name__ == "__main__":
    main()
