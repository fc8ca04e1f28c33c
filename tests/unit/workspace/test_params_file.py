"""Loading of params.yaml, and addition of missing keys."""

import time

import pytest

from svdcurate import SvdcurateError
from svdcurate.io.tables.schema import load_schema
from svdcurate.io.yaml import read_yaml
from svdcurate.models.settings import get_model_settings, parse_models_section
from svdcurate.pipeline.migrations import format1
from svdcurate.workspace.params_file import (
    add_missing_keys,
    list_template_keys,
    list_tracked_keys,
    load_params,
)
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY

TEMPLATE_TEXT = (TEMPLATE_DIRECTORY / "params.yaml").read_text()
MINIMAL_TEXT = """\
format: 3
source: {location: demo}
release:
  title: Cured features of the Saarbrücken Voice Database
"""


def write_params(directory, text):
    path = directory / "params.yaml"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_fragments"),
    [
        ("method: boxplot", "method: box", ["limits.method", "'boxplot', 'sd'", "'box'"]),
        ("method: boxplot", "metod: boxplot", ["metod", "Did you mean 'method'", "normalization"]),
        ("folds: 5", "folds: five", ["split.folds", "integer"]),
        ("  title:", "  # title:", ["release.title", "missing"]),
        ("train: 0.70", "train: 0.80", ["split.shares", "1.1"]),
        ("cohorts: [dysphonia,", "cohorts: [disphonia,", ["run.cohorts", "'dysphonia'"]),
        ("  pathological: {}", "  pathological: {}\n  a b: {}", ["not a valid cohort name"]),
        ("- [a_n]", "- [a_x]", ["split.utterances", "a_x", "a_n"]),
        ("seed: 0", "seed: 0\nseed: 1", ["duplicate key"]),
        ("format: 3", "format: 4", ["Upgrade"]),
    ],
)
def test_load_params_names_the_invalid_key_and_the_valid_values(
    tmp_path, old_text, new_text, expected_fragments
):
    assert old_text in TEMPLATE_TEXT
    path = write_params(tmp_path, TEMPLATE_TEXT.replace(old_text, new_text))
    with pytest.raises(SvdcurateError) as error_info:
        load_params(path)
    for fragment in ["params.yaml", *expected_fragments]:
        assert fragment in str(error_info.value)


def test_load_params_parses_exponent_notation_like_dvc(tmp_path):
    path = write_params(tmp_path, TEMPLATE_TEXT.replace("width: null", "width: 3e0"))
    assert load_params(path).limits.width == 3


def make_nested_aliases(first_value, value_format):
    """Return 60 anchored values, of which each has 9 aliases of the previous one."""
    lines = [f"a0: &a0 {first_value}"]
    for level in range(1, 60):
        aliases = ", ".join([f"*a{level - 1}"] * 9)
        lines.append(f"a{level}: &a{level} {value_format.format(aliases)}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (make_nested_aliases("[x]", "[{}]"), "aliases"),
        (make_nested_aliases("{x: 1}", "{{<<: [{}]}}"), "aliases"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 400 + "]" * 400, "nested"),
    ],
    ids=["lists", "merges", "cycle", "depth"],
)
def test_loaders_quickly_reject_yaml_that_exceeds_a_limit(tmp_path, text, expected_message):
    path = write_params(tmp_path, TEMPLATE_TEXT + text)
    pattern = rf"params\.yaml.*{expected_message}"
    start_time = time.process_time()
    with pytest.raises(SvdcurateError, match=pattern):
        load_params(path)
    with pytest.raises(SvdcurateError, match=pattern):
        load_schema("params", tmp_path)
    assert time.process_time() - start_time < 1


def test_load_params_resolves_a_scalar_alias(tmp_path):
    text = TEMPLATE_TEXT.replace("seed: 0", "seed: &n 4").replace("folds: 5", "folds: *n")
    assert load_params(write_params(tmp_path, text)).split.folds == 4


def test_defaults_equal_template(tmp_path):
    defaults = load_params(write_params(tmp_path, MINIMAL_TEXT))
    template = load_params(TEMPLATE_DIRECTORY / "params.yaml")
    # As JSON, so that the types and the order are compared too.
    assert defaults.model_dump_json(exclude={"models"}) == template.model_dump_json(
        exclude={"models"}
    )
    for name in template.models.keys() - {"estimators"}:
        assert get_model_settings(defaults, name) == get_model_settings(template, name)


def test_add_missing_keys_adds_only_keys_that_dvc_tracks(tmp_path):
    path = write_params(tmp_path, MINIMAL_TEXT)
    expected = load_params(path)
    assert add_missing_keys(path, list_tracked_keys())
    content = read_yaml(path)
    assert (content["source"]["corpus"], content["limits"]["width"]) == ("svd", None)
    assert "workers" not in content
    actual = load_params(path)
    assert actual.model_dump(exclude={"models"}) == expected.model_dump(exclude={"models"})
    assert parse_models_section(actual) == parse_models_section(expected)  # with the defaults
    assert not add_missing_keys(path, list_tracked_keys())


def test_add_missing_keys_keeps_values_and_comments(tmp_path):
    lines = TEMPLATE_TEXT.splitlines(keepends=True)
    missing_keys = ("workers:", "  jobs:", "  dask:", "  uncut:", "  reuse:", "  columns:")
    text = "".join(line for line in lines if not line.startswith((*missing_keys, "    hnr_db:")))
    text = text.replace("seed: 0", "seed: 7  # user comment").replace("mixtures: 64, ", "")
    for section in ("measure", "run", "screening"):
        text = text.replace(f"\n{section}:", f"\n# about {section}\n{section}:")
    path = write_params(tmp_path, text)

    add_missing_keys(path, list_template_keys())

    params = load_params(path)
    assert (params.seed, params.models["gmm"]["mixtures"]) == (7, 64)
    assert "hnr_db" not in params.screening.measures  # the user's choice, not a missing key
    text = path.read_text(encoding="utf-8")
    assert "seed: 7  # user comment" in text
    for section in ("measure", "run", "screening"):
        assert f"\n\n# about {section}\n{section}:" in text
    assert all(line in text for line in lines if line.startswith(missing_keys))


def test_format1_params_load_before_and_after_migration(tmp_path):
    current_text = TEMPLATE_TEXT.replace("format: 3", "format: 1").replace(
        "  title:", "  # user comment\n  title:"
    )
    old_text = current_text.replace("release:\n", "release:\n  base: 1.0.0  # obsolete\n")
    old_text = old_text.replace("cpps_db: none\n", "cpps_db: none\n    band_ratio_db: none\n")
    path = write_params(tmp_path, old_text)
    assert load_params(path).format == 1
    assert path.read_text(encoding="utf-8") == old_text
    format1.migrate_params(path)
    assert path.read_text(encoding="utf-8") == current_text
