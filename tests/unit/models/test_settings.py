"""Validation of `models` and `run.models` in params.yaml."""

import pytest

from svdcurate import SvdcurateError
from svdcurate.io.yaml import dump_yaml, read_yaml
from svdcurate.models.settings import parse_models_section
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support.helpers import DEFAULT_PARAMS


def parse_model_params(directory, models=None, run_models=None):
    """Parse the template's params.yaml with `models` replaced, or omitted if it is None."""
    content = read_yaml(TEMPLATE_DIRECTORY / "params.yaml")
    del content["models"]
    if models is not None:
        content["models"] = models
    if run_models is not None:
        content["run"]["models"] = run_models
    path = directory / "params.yaml"
    path.write_text(dump_yaml(content))
    return parse_models_section(load_params(path))


@pytest.mark.parametrize("models", [None, {"gmm": {"mixtures": 64}}])
def test_parse_models_section_uses_defaults_for_omitted_settings(tmp_path, models):
    assert parse_model_params(tmp_path, models) == parse_models_section(DEFAULT_PARAMS)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"models": {"gnm": {}}}, "Did you mean 'gmm'"),
        ({"models": {"gmm": {"mixtures": 0}}}, r"models.gmm.mixtures: .* equal to 1"),
        ({"models": {"svm": {"kernel": "cubic"}}}, "'linear', 'poly' or 'rbf'"),
        ({"run_models": ["gnm"]}, r"run.models.0: .*'gmm'"),
    ],
)
def test_parse_models_section_reports_invalid_setting(tmp_path, overrides, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        parse_model_params(tmp_path, **overrides)
