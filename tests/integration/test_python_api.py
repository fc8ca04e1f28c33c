"""Tests of the public API: its docstrings, their examples, its errors and its HTML output."""

import doctest
import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import cached_property
from pathlib import Path

import pytest
import soundfile
from zenodo_mock.testing import spawn

import svdcurate
from svdcurate.releases.manifest import write_manifest
from svdcurate.releases.zenodo.client import HttpStatusError
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import edit_params, make_vowel

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

COHORT = "pathological"
RELEASE = "releases/1.0.0"
ALLOWED_SECTIONS = {
    "Summary",
    "Parameters",
    "Returns",
    "Raises",
    "Attributes",
    "References",
    "Examples",
}


def unwrap_member(member):
    """Return the function behind a property, classmethod or staticmethod, or else `member`."""
    if isinstance(member, cached_property):
        return member.func
    if isinstance(member, property):
        return member.fget
    return getattr(member, "__func__", member)


def collect_public_objects():
    """Return the public functions, classes, methods and properties by qualified name."""
    exports = {
        name: getattr(svdcurate, name) for name in svdcurate.__all__ if not name.startswith("_")
    }
    public_objects = dict(exports)
    for name, export in exports.items():
        if not inspect.isclass(export):
            continue
        for member_name, member in inspect.getmembers_static(export):
            function = unwrap_member(member)
            is_method = inspect.isfunction(function) and function.__module__.startswith("svdcurate")
            if is_method and not member_name.startswith("_"):
                public_objects[f"{name}.{member_name}"] = function
    return public_objects


PUBLIC_OBJECTS = collect_public_objects()
ERROR_NAMES = [name for name in PUBLIC_OBJECTS if name.endswith("Error")]


def parse_docstring_sections(documented_object):
    """Return the text of each section of a numpydoc docstring by heading."""
    docstring = inspect.cleandoc(documented_object.__doc__)
    summary, *chunks = re.split(r"^(\w+)\n-{3,}\n", docstring, flags=re.MULTILINE)
    headings = chunks[::2]
    bodies = chunks[1::2]
    return {"Summary": summary, **dict(zip(headings, bodies, strict=True))}


def parse_documented_names(section):
    """Return the names in a numpydoc section that are followed by a description."""
    names = set()
    for line in re.findall(r"^(\S.*)\n    \S", section, flags=re.MULTILINE):
        name_list = line.partition(" : ")[0]
        names.update(name.strip("* ") for name in name_list.split(","))
    return names


def run_doctest(name):
    """Run the examples in the docstring of the public object `name`, and assert that they pass."""
    docstring = PUBLIC_OBJECTS[name].__doc__
    test = doctest.DocTestParser().get_doctest(docstring, {"svdcurate": svdcurate}, name, None, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    output = []
    result = runner.run(test, out=output.append)
    assert result.failed == 0, "".join(output)


@pytest.fixture(scope="module")
def example_workspace(tmp_path_factory):
    """Return the workspace that the examples assume: built, released, and with new recordings."""
    directory = tmp_path_factory.mktemp("examples")
    sessions = clinic.make_sessions(48)
    # The example of a published experiment needs these six female cases.
    sessions.loc[1:21:4, "Pathologien"] = "Spasmodische Dysphonie"
    corpus = clinic.write_corpus(directory / "corpus", sessions)
    root = clinic.create_workspace(directory / "ws", corpus, models=("blind", "reference"))
    with edit_params(root) as params:
        params["workers"]["jobs"] = 1
    svdcurate.repro(workspace=root)
    with chdir(root):
        run_doctest("release")  # the other examples need the release that this one creates
    f0_hz_by_file = {
        "new/p01-a_n.wav": 210,
        "new/p02-a_n.wav": 120,
        "visit/p01_a.wav": 210,
        "visit/p01_speech.wav": [190, 240, 200, 230, 180],
    }
    for file_name, f0_hz in f0_hz_by_file.items():
        (root / file_name).parent.mkdir(exist_ok=True)
        soundfile.write(root / file_name, make_vowel(f0_hz, duration_s=2), 25_000)
    return root


@pytest.fixture
def working_directory(example_workspace, tmp_path, monkeypatch):
    """Change to a copy of `example_workspace`, because some examples release or publish."""
    shutil.copytree(example_workspace.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    root = tmp_path / "ws"
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_public_docstring_is_complete(name):
    public_object = PUBLIC_OBJECTS[name]
    sections = parse_docstring_sections(public_object)
    assert sections["Summary"].splitlines()[0].endswith(".")
    assert set(sections) <= ALLOWED_SECTIONS
    assert ">>> " in sections["Examples"]
    assert parse_documented_names(sections.get("Raises", "")) <= set(ERROR_NAMES)
    # OutlierLimits is the only class that users instantiate.
    if inspect.isfunction(public_object) or public_object is svdcurate.OutlierLimits:
        signature = inspect.signature(public_object)
        parameter_names = set(signature.parameters) - {"self", "cls"}
        assert parse_documented_names(sections.get("Parameters", "")) == parameter_names
        documents_result = bool(parse_documented_names(sections.get("Returns", "")))
        assert documents_result == (signature.return_annotation is not None)


@pytest.mark.slow
def test_class_docstrings_list_all_public_attributes(working_directory):
    dataset = svdcurate.load(RELEASE)
    clips = dataset.audio(COHORT, "../corpus")
    with svdcurate.review(browser=False) as review:
        model = dataset.model(COHORT)
        for instance in (dataset, model, dataset.limits[COHORT], clips, clips[0], review):
            class_name = type(instance).__name__
            names = instance._fields if isinstance(instance, tuple) else vars(instance)
            attribute_names = {
                name
                for name in names
                if not name.startswith("_") and f"{class_name}.{name}" not in PUBLIC_OBJECTS
            }
            sections = parse_docstring_sections(type(instance))
            documented_names = parse_documented_names(sections["Attributes"])
            documented_names |= parse_documented_names(sections.get("Parameters", ""))
            assert attribute_names == documented_names


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC_OBJECTS if name != "release"])
def test_docstring_example_passes(name, working_directory):
    run_doctest(name)


def test_importing_pipeline_functions_loads_no_large_dependency():
    code = "import svdcurate, sys; svdcurate.repro, svdcurate.UsageError; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "numba", "sklearn", "torch", "dvc"}.isdisjoint(loaded_modules)


def run_repro_while_locked():
    with Workspace.find().acquire_lock():
        svdcurate.repro()


def load_incomplete_release():
    Path(RELEASE, "metrics.json").unlink()
    svdcurate.load(RELEASE)


def audit_text(file_name, text):
    Path(file_name).write_text(text)
    svdcurate.audit(file_name)


def run_repro_with_params(text):
    Path("params.yaml").write_text(text)
    svdcurate.repro()


INVALID_CALLS = {
    "UsageError": [
        lambda: svdcurate.measure("new", features="jitters"),
        lambda: svdcurate.query(patology="healthy"),
        lambda: svdcurate.load(RELEASE).table("unknown"),
        lambda: svdcurate.release("1.0.0"),
        lambda: svdcurate.experiment("unknown"),
        lambda: svdcurate.publish("1.0.0", to="unknown"),
        lambda: svdcurate.publish("1.0.0", sandbox=True),
        lambda: run_repro_with_params("format: [2"),
    ],
    "TableError": [
        lambda: audit_text("split.csv", "session_id,split\n5001,train\n5002,train\n"),
        lambda: audit_text("split.yaml", "train: [5001"),
        lambda: svdcurate.score("corrections.csv", release=RELEASE, cohort=COHORT),
    ],
    "SourceError": [
        lambda: svdcurate.measure("missing"),
        lambda: svdcurate.init("../other", source=Path("demo")),
        lambda: svdcurate.load(RELEASE).audio(COHORT, "new"),
    ],
    "WorkspaceError": [
        lambda: svdcurate.query(workspace=".."),
        lambda: svdcurate.query(workspace="mistyped"),
        run_repro_while_locked,
    ],
    "ReleaseError": [
        load_incomplete_release,
        lambda: svdcurate.publish("9.9.9"),
        lambda: svdcurate.Model.load("params.yaml"),
        lambda: svdcurate.OutlierLimits.load("missing.json"),
    ],
    "RemoteError": [lambda: svdcurate.load(Path("../missing").resolve().as_uri(), version="1.0.0")],
    "StorageError": [
        lambda: svdcurate.init("params.yaml/inside"),
        lambda: svdcurate.load("x" * 5000),
        lambda: svdcurate.load(RELEASE).model(COHORT).save("params.yaml/model.safetensors"),
    ],
}
INVALID_CALL_CASES = [
    pytest.param(error_name, call, id=f"{error_name}-{index}")
    for error_name, calls in INVALID_CALLS.items()
    for index, call in enumerate(calls)
]


@pytest.mark.slow
@pytest.mark.parametrize(("error_name", "call"), INVALID_CALL_CASES)
def test_invalid_call_raises_the_expected_error_class(error_name, call, working_directory):
    with pytest.raises(svdcurate.SvdcurateError) as exception_info:
        call()
    error = exception_info.value
    matching_names = {name for name in ERROR_NAMES if isinstance(error, PUBLIC_OBJECTS[name])}
    assert matching_names == {"SvdcurateError", error_name}, error
    assert isinstance(error, ValueError) == (error_name == "UsageError")


@pytest.mark.parametrize(
    "error",
    [
        svdcurate.UsageError("message"),
        svdcurate.UnusableAudioError("a", "b"),
        HttpStatusError("message", 403),
    ],
)
def test_error_round_trips_through_pickle(error):
    """Worker processes return their exceptions by pickling them."""
    unpickled_error = pickle.loads(pickle.dumps(error))
    assert type(unpickled_error) is type(error)
    assert str(unpickled_error) == str(error)
    assert vars(unpickled_error) == vars(error)


@pytest.mark.slow
def test_publish_returns_the_draft_deposit_and_then_its_doi(
    working_directory, tmp_path, monkeypatch
):
    with edit_params(working_directory) as params:
        params["release"]["creators"] = ["Voice Lab"]
    monkeypatch.setenv("ZENODO_TOKEN", "token")
    with spawn(tmp_path / "mock") as url:
        draft = svdcurate.publish("1.0.0", to="zenodo", zenodo_url=url)
        published_result = svdcurate.publish(
            "1.0.0", to="zenodo", zenodo_url=url, publish_for_good=True
        )
    assert draft == {"address": url, "id": published_result["id"], "doi": None}
    assert published_result["doi"].endswith(f"zenodo.{published_result['id']}")


def render_repr_text(release_directory):
    """Return the HTML representation of a release, without tags and repeated whitespace."""
    markup = svdcurate.load(release_directory)._repr_html_()
    return " ".join(re.sub("<[^>]+>", " ", markup).split())


def rewrite_manifest(release_directory, **changes):
    """Apply `changes` to a release's manifest, and recompute its checksums."""
    path = release_directory / "manifest.json"
    manifest = json.loads(path.read_text()) | changes
    path.unlink()
    metadata = {key: value for key, value in manifest.items() if key not in ("files", "sha256")}
    write_manifest(release_directory, metadata)


@pytest.mark.slow
def test_dataset_repr_html_shows_scores_beside_the_baseline(working_directory):
    uar = svdcurate.load(RELEASE).metrics[COHORT]["reference"]["uar"]
    text = render_repr_text(RELEASE)
    assert "48 recordings of 48 speakers of the Saarbrücken Voice Database" in text
    assert re.search(rf"24 cases, 24 controls UAR reference {uar:.2f} \(.*\) majority 0.50", text)
    assert "SYNTHETIC" not in text
    rewrite_manifest(working_directory / RELEASE, synthetic=True, cohorts=[])
    assert re.search("SYNTHETIC.*no cohorts", render_repr_text(RELEASE))


@pytest.mark.slow
def test_dataset_repr_html_escapes_user_text(working_directory):
    path = working_directory / RELEASE / "corpus.json"
    corpus = json.loads(path.read_text())
    path.unlink()
    path.write_text(json.dumps(corpus | {"title": "<i>Ear & Throat</i>"}))
    rewrite_manifest(working_directory / RELEASE)
    assert "&lt;i&gt;Ear &amp; Throat" in svdcurate.load(RELEASE)._repr_html_()
