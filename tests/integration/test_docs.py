"""Tests that the manual's examples run, and that everything it names exists."""

import re
import runpy
import shlex
import shutil

import pytest
from typer.main import get_command

import svdcurate
from svdcurate.features.flags import MeasurementFlag
from svdcurate.features.registry import get_feature_groups
from svdcurate.models.registry import MODELS
from svdcurate.reasons import AudioReason
from svdcurate.ui.cli import app
from svdcurate.workspace.editing import parse_editable_yaml
from tests.support.helpers import (
    DEFAULT_PARAMS,
    REPOSITORY_ROOT,
    build_directory_once,
    edit_params,
    run_cli,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
PAGE_PATHS = [REPOSITORY_ROOT / "README.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
COMMANDS = {
    name: command for name, command in get_command(app).commands.items() if not command.hidden
}
GUIDES = [
    "svd",
    "own-recordings",
    "review",
    "release",
    "check",
    "your-model",
    "clinical-paper",
    "visits",
]
CHECK_STATUS_BY_GUIDE = {"visits": 0}  # the other guides check a flagged recording
BUILD_COMMANDS = "svdcurate init ws\ncd ws\nsvdcurate repro\n"
RELEASE_COMMAND = "svdcurate release 1.0.0\n"
# If a guide starts with these commands, the test copies the fixture that has already run them.
FIXTURE_NAMES_BY_COMMANDS = {
    BUILD_COMMANDS: "demo",
    BUILD_COMMANDS + RELEASE_COMMAND: "released_demo",
}


def read_page(file_name):
    return (DOCS_DIRECTORY / file_name).read_text(encoding="utf-8")


def read_all_pages():
    return "\n".join(path.read_text(encoding="utf-8") for path in PAGE_PATHS)


def run_shell_block(code, directory, check_status):
    """Run the `cd` and `svdcurate` commands in `code`, and return the final working directory."""
    for line in code.splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            directory /= arguments[0]
        else:
            assert program == "svdcurate"
            expected_status = check_status if arguments[0] == "check" else 0
            run_cli(*arguments, cwd=directory, expected_status=expected_status)
    return directory


@pytest.fixture(scope="session")
def released_demo(demo, tmp_path_factory):
    """Return a copy of the demo workspace with the release 1.0.0."""

    def release_demo(directory):
        root = shutil.copytree(demo, directory / "ws", symlinks=True)
        run_cli("release", "1.0.0", cwd=root)

    return build_directory_once(tmp_path_factory, "released-demo", release_demo) / "ws"


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES)
def test_guide_code_blocks_run_in_order(guide, request, tmp_path, monkeypatch):
    """Blocks with a prompt are skipped: they need the real database, a server or user input."""
    pattern = r"^```(sh|python|yaml|csv)\n(.*?)^```"
    blocks = re.findall(pattern, read_page(f"{guide}.md"), re.MULTILINE | re.DOTALL)
    assert len(blocks) > 2
    directory = tmp_path
    _, first_code = blocks[0]
    if fixture_name := FIXTURE_NAMES_BY_COMMANDS.get(first_code):
        workspace = request.getfixturevalue(fixture_name)
        directory = shutil.copytree(workspace, tmp_path / "ws", symlinks=True)
        del blocks[0]

    for language, code in blocks:
        monkeypatch.chdir(directory)
        if language == "python":
            exec(code, {})
        elif language == "csv":
            with (directory / "corrections.csv").open("a") as file:
                file.write(code)
        elif language == "yaml":
            with edit_params(directory) as params:
                for section, values in parse_editable_yaml(code).items():
                    params[section].update(values)
        else:
            directory = run_shell_block(code, directory, CHECK_STATUS_BY_GUIDE.get(guide, 1))


@pytest.mark.slow
def test_tasks_guide_python_block_runs(task_workspace, monkeypatch, capsys):
    [code] = re.findall(r"^```python\n(.*?)^```", read_page("tasks.md"), re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(task_workspace)
    exec(code, {})
    assert "laryngitis" in capsys.readouterr().out


def test_generated_reference_pages_are_up_to_date():
    renderers = runpy.run_path(str(DOCS_DIRECTORY / "make_reference.py"))["PAGES"]
    for file_name, render_page in renderers.items():
        assert render_page() == read_page(file_name), "Run `python docs/make_reference.py`"


def test_manual_documents_every_parameter():
    text = read_page("parameters.md")
    for section, content in DEFAULT_PARAMS.model_dump(exclude={"cohorts"}).items():
        if isinstance(content, dict):
            for key in content:
                assert f"`{section}.{key}" in text
        else:
            assert f"`{section}" in text


def test_manual_documents_every_flag_and_feature_group():
    text = read_page("measures.md")
    for flag in (*MeasurementFlag, AudioReason.NO_SUCH_VOWEL):
        assert flag in text
    for name, group in get_feature_groups().items():
        for flag in group.flags:
            assert flag in text
        if group.availability != "always":
            assert f"`{name}`" in text


def test_manual_mentions_only_existing_commands_and_options():
    text = read_all_pages()
    invocations = re.findall(r"(?:^|`|\$ |/)svdcurate ([a-z]+)([^`\n(#&]*)", text, re.MULTILINE)
    for name, arguments in invocations:
        if name in COMMANDS or "--" in arguments:
            valid_options = set()
            for parameter in COMMANDS[name].params:
                valid_options.update(parameter.opts, parameter.secondary_opts)
            assert set(re.findall(r"(?<= )--?[a-z-]+", arguments)) <= valid_options, name
    assert set(re.findall(r"`svdcurate ([a-z]+)", text)) <= set(COMMANDS)


def test_manual_mentions_only_existing_functions():
    function_names = re.findall(r"(?<![\w/.])svdcurate\.(\w+)\(", read_all_pages())
    assert set(function_names) <= set(svdcurate.__all__)


def test_manual_mentions_only_existing_parameters():
    params = DEFAULT_PARAMS.model_dump()
    params["models"] = [*params["models"], *MODELS.load_all()]
    file_extensions = ("json", "parquet", "csv")
    for section, key in re.findall(rf"`({'|'.join(params)})\.(\w+)", read_all_pages()):
        assert key in params[section] or key in file_extensions


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_has_an_example(command):
    examples = run_cli(command, "--help").stdout.partition("Example")[2]
    assert f"svdcurate {command}" in examples


@pytest.mark.parametrize(
    "page_path", [*PAGE_PATHS, REPOSITORY_ROOT / "CHANGELOG.md"], ids=lambda path: path.name
)
def test_relative_links_resolve(page_path):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page_path.read_text(encoding="utf-8"))
    for target, anchor in links:
        target_path = page_path.parent / target if target else page_path
        content = target_path.read_bytes().lower()
        if anchor:
            heading = f"# {anchor.replace('-', ' ')}\n"
            assert heading.encode() in content, (page_path, anchor)
