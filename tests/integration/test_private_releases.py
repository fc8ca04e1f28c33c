"""Releases of a private corpus: remotes, site codes and licences."""

import re
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

import svdcurate
from svdcurate import SvdcurateError, UsageError
from svdcurate.curation.privacy.pseudonyms import SITE_CODE_PATTERN
from svdcurate.io.files import read_json
from svdcurate.io.yaml import read_yaml
from svdcurate.pipeline import release as release_module
from svdcurate.pipeline.init import init_workspace
from svdcurate.pipeline.upgrade import upgrade_workspace
from svdcurate.releases.build import build_release
from svdcurate.releases.licences import parse_licence
from svdcurate.releases.manifest import write_manifest
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    edit_params,
    make_vowel,
    read_output_table,
    run_stages,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

SITES = ("Quillford Hospital", "Zarnby")
INDEX_STAGES = ("fingerprint", "source", "index")


@pytest.fixture(scope="module")
def released_root(tmp_path_factory):
    """Return a read-only private workspace with two sites and the unpublished release 1.0.0."""
    directory = tmp_path_factory.mktemp("private")
    audio_directory = directory / "audio"
    audio_directory.mkdir()
    rows = ["file,speaker_id,sex,age,diagnosis,site,clinic"]
    for index in range(24):
        samples = make_vowel(180 + index, sample_rate=16_000, duration_s=0.4, seed=index)
        soundfile.write(audio_directory / f"recording{index}.wav", samples, 16_000)
        diagnosis = ("healthy", "nodules")[index % 2]
        site = SITES[index // 12]
        rows.append(f"recording{index},MRN{index:03},f,40,{diagnosis},{site},{site}")
    metadata_path = directory / "visits.csv"
    metadata_path.write_text("\n".join(rows))
    root = init_workspace(
        directory / "ws", source=str(audio_directory), metadata=metadata_path
    ).root
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
        params["split"].update(repeats=1, folds=3)
    clinic.run_all_stages(root)
    with pytest.MonkeyPatch.context() as patch:
        # The stages ran without DVC, which would therefore report them as stale.
        patch.setattr(release_module, "_require_up_to_date_pipeline", lambda workspace: None)
        svdcurate.release("1.0.0", workspace=root)
    return root


@pytest.fixture
def root(released_root, tmp_path):
    return copy_workspace(released_root, tmp_path)


def read_site_codes(root):
    """Return the code of each site, indexed by its name in the metadata."""
    return read_output_table(root, "index/sessions").groupby("given_site")["site"].first()


def get_repository_state(root):
    return run_git(root, "rev-parse", "HEAD"), run_git(root, "status", "--porcelain", "--ignored")


@pytest.mark.slow
@pytest.mark.parametrize("has_implicit_remote", [False, True], ids=["new", "format 2"])
def test_publish_requires_named_remote(root, has_implicit_remote):
    if has_implicit_remote:
        remotes.set_implicit_remote(root)
    expected_state = get_repository_state(root)
    with pytest.raises(UsageError, match=r"svdcurate publish 1\.0\.0 --remote"):
        svdcurate.publish("1.0.0", workspace=root)
    assert get_repository_state(root) == expected_state
    assert not (root / "published").exists()


@pytest.mark.slow
@pytest.mark.parametrize("has_implicit_remote", [False, True], ids=["new", "format 2"])
def test_dvc_push_has_no_default_remote(root, has_implicit_remote):
    if has_implicit_remote:
        remotes.set_implicit_remote(root)
        upgrade_workspace(Workspace(root))
    with pytest.raises(SvdcurateError, match=r"(?i)no remote"):
        run_dvc(root, "push", "releases/1.0.0.dvc")
    assert not (root / "published").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("remote", "is_committed"), [("../remote", False), ("published", True)])
def test_publish_saves_named_remote(root, remote, is_committed):
    remotes.set_implicit_remote(root)
    svdcurate.publish("1.0.0", workspace=root, remote=root / remote)
    upgrade_workspace(Workspace(root))
    assert svdcurate.publish("1.0.0", workspace=root)["address"] == str((root / remote).resolve())
    assert bool(run_git(root, "ls-files", "published")) == is_committed


@pytest.mark.slow
def test_release_contains_site_codes_and_no_names(released_root):
    directory = released_root / "releases/1.0.0"
    codes = pd.read_parquet(directory / "features.parquet")["site"]
    assert codes.value_counts().tolist() == [12, 12]
    assert codes.str.fullmatch(SITE_CODE_PATTERN).all()
    files = [path for path in directory.rglob("*") if path.is_file()]
    contents = [path.read_bytes() for path in files]
    contents += [pd.read_parquet(path).to_csv().encode() for path in directory.rglob("*.parquet")]
    assert not re.search(rb"(?i)quillford|zarnby", b"".join(contents))


@pytest.mark.slow
def test_site_codes_depend_on_key_and_not_on_spelling_or_other_sites(released_root, root, tmp_path):
    expected = read_site_codes(root)
    metadata_path = tmp_path / "visits.csv"
    text = (released_root.parent / "visits.csv").read_text()
    metadata_path.write_text(text.replace(SITES[0], "Aston", 1).replace(SITES[1], "ZARNBY"))
    source = str(released_root.parent / "audio")
    codes = []
    for workspace_root in (root, tmp_path / "other"):
        init_workspace(workspace_root, source=source, metadata=metadata_path)
        run_stages(workspace_root, *INDEX_STAGES)
        codes.append(read_site_codes(workspace_root))
    same_key_codes, other_key_codes = codes
    assert same_key_codes[[SITES[0], "ZARNBY"]].tolist() == expected[list(SITES)].tolist()
    assert set(same_key_codes).isdisjoint(other_key_codes)


@pytest.mark.slow
def test_build_release_rejects_column_with_site_names(released_root, root, tmp_path):
    source = released_root.parent
    init_workspace(root, source=str(source / "audio"), metadata=source / "visits.csv")
    with edit_params(root) as params:
        params["source"]["columns"] = ["clinic"]
    clinic.run_all_stages(root)
    with pytest.raises(SvdcurateError, match="the column clinic repeats the sites' names"):
        build_release(Workspace(root), "1.1.0", tmp_path / "release")


@pytest.mark.slow
@pytest.mark.parametrize("moved_count", [0, 2])
def test_diff_pairs_site_names_with_codes(released_root, tmp_path, moved_count):
    new_directory = released_root / "releases/1.0.0"
    old_directory = shutil.copytree(new_directory, tmp_path / "old")
    features = pd.read_parquet(old_directory / "features.parquet").sort_values("site")
    features["site"] = [SITES[0]] * (12 + moved_count) + [SITES[1]] * (12 - moved_count)
    schema = pq.read_schema(old_directory / "features.parquet")
    pq.write_table(
        pa.Table.from_pandas(features).select(schema.names).cast(schema),
        old_directory / "features.parquet",
    )
    manifest = read_json(old_directory / "manifest.json")
    del manifest["sha256"]
    write_manifest(old_directory, manifest)
    changed_recordings = svdcurate.diff(old_directory, new_directory)["recordings"]["changed"]
    assert set(changed_recordings) == set(features["recording_id"].iloc[12 : 12 + moved_count])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "expected_licence", "expected_hub_id"),
    [
        ("odbl-1.0", "ODbL-1.0", "odbl"),
        ("PDDL-1.0", "PDDL-1.0", "pddl"),
        ("OGL-UK-3.0", "OGL-UK-3.0", "other"),
        ("LicenseRef-Clinic", "LicenseRef-Clinic", "other"),
    ],
)
def test_build_release_writes_licence_ids(root, tmp_path, text, expected_licence, expected_hub_id):
    with edit_params(root) as params:
        params["release"]["licence"] = text
    directory = tmp_path / "release"
    build_release(Workspace(root), "1.1.0", directory)
    header_path = tmp_path / "header.yaml"
    header_path.write_text((directory / "README.md").read_text().split("---")[1])
    assert read_json(directory / "manifest.json")["licence"] == expected_licence
    assert read_yaml(header_path)["license"] == expected_hub_id
    assert "url" not in read_json(directory / "croissant.json")


@pytest.mark.slow
def test_build_release_rejects_unknown_licence_before_writing(root, tmp_path):
    with edit_params(root) as params:
        params["release"]["licence"] = "banana"
    with pytest.raises(UsageError, match=r"params\.yaml: 'banana' is not an SPDX"):
        build_release(Workspace(root), "1.1.0", tmp_path / "release")
    assert not (tmp_path / "release").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("CC BY 4.0", "CC-BY-4.0"), ("cc-by-nc", "CC-BY-NC-4.0"), ("ODbL", "ODbL-1.0")],
)
def test_parse_licence_suggests_identifier(text, expected):
    with pytest.raises(UsageError, match=f"Did you mean '{expected}'"):
        parse_licence(text, "params.yaml")
