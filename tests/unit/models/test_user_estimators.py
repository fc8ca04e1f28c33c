"""A user's scikit-learn estimator, configured in params.yaml."""

import json
import sys

import pytest

import svdcurate
from svdcurate.errors import SvdcurateError
from svdcurate.releases.build import build_release
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    disable_figures,
    edit_params,
    pop_log_text,
    read_output_table,
    run_stages,
)

FOREST_PARAMS = {
    "class": "sklearn.ensemble.RandomForestClassifier",
    "settings": {"n_estimators": 10},
}
USER_MODULE_SOURCE = """
from sklearn.linear_model import LogisticRegression
FIT_INPUTS = []

class SpyClassifier(LogisticRegression):
    def fit(self, x, y):
        FIT_INPUTS.append(x)
        return super().fit(x, y)
"""


@pytest.fixture(scope="module")
def base_root(tmp_path_factory):
    """Return a workspace of 32 speakers, run up to the split of "pathological"."""
    directory = tmp_path_factory.mktemp("estimators")
    source = clinic.write_corpus(directory / "source", clinic.make_sessions(32))
    root = clinic.create_workspace(directory / "root", source)
    run_stages(root, "source", "index", "measure", "cure", "parts", "split pathological")
    return root


@pytest.fixture
def root(base_root, tmp_path, monkeypatch):
    """Yield a copy of `base_root`, and undo the imports from it afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield copy_workspace(base_root, tmp_path)
    sys.modules.pop("my_models", None)


def configure_estimators(root, **estimators):
    with edit_params(root) as params:
        params["models"]["estimators"] = estimators
        params["run"]["models"] = list(estimators)


@pytest.mark.slow
def test_user_estimator_is_seeded_and_cross_validated(root):
    configure_estimators(
        root,
        forest=FOREST_PARAMS,
        forest_copy=dict(FOREST_PARAMS),
        svc={"class": "sklearn.svm.SVC"},
    )
    run_stages(root, "baseline", "metrics")
    predictions = read_output_table(root, "models/pathological/forest/predictions")
    copy_predictions = read_output_table(root, "models/pathological/forest_copy/predictions")
    assert predictions["score"].equals(copy_predictions["score"])
    speaker_ids = read_output_table(root, "splits/pathological")["speaker_id"]
    assert sorted(predictions.query("scheme == 'folds'")["speaker_id"]) == sorted(speaker_ids)
    metrics = json.loads(Workspace(root).metrics_file.read_text())["pathological"]
    assert metrics["forest"]["auc"] > 0.75
    assert metrics["svc"]["auc"] > 0.75


@pytest.mark.slow
def test_user_estimator_is_retrained_on_change_and_not_imported_by_release(root, tmp_path, caplog):
    module_path = root / "my_models.py"
    module_path.write_text(USER_MODULE_SOURCE)
    configure_estimators(root, spy={"class": "my_models.SpyClassifier"})

    def run_baseline_and_get_log():
        run_stages(root, "fingerprint", "baseline")
        return pop_log_text(caplog)

    with edit_params(root) as params:
        params["limits"]["method"] = "none"
    assert "Trained 1 model" in run_baseline_and_get_log()
    fit_inputs = sys.modules["my_models"].FIT_INPUTS
    assert len(fit_inputs) == 4  # the holdout fold and three cross-validation folds
    for x in fit_inputs:
        assert len(x) < len(read_output_table(root, "splits/pathological"))
        assert x[:, 0].mean() == pytest.approx(0, abs=1e-9)  # F0 is centred on the training rows
    assert "Trained 1 model" not in run_baseline_and_get_log()
    module_path.write_text(USER_MODULE_SOURCE + "CHANGED = True\n")
    assert "Trained 1 model" in run_baseline_and_get_log()
    configure_estimators(root, spy={"class": "my_models.SpyClassifier", "settings": {"alpha": 10}})
    assert "Trained 1 model" in run_baseline_and_get_log()

    del sys.modules["my_models"]
    with disable_figures():
        run_stages(root, "limits pathological", "screening_limits", "metrics", "report")
    release_directory = tmp_path / "release"
    build_release(Workspace(root), "1.0.0", release_directory)
    dataset = svdcurate.load(release_directory)
    assert "spy" in json.loads((release_directory / "metrics.json").read_text())["pathological"]
    assert len(dataset.predictions("pathological", "spy")) == len(dataset.split("pathological"))
    with pytest.raises(SvdcurateError):
        dataset.model("pathological", "spy")
    assert "my_models" not in sys.modules
    output_names = {path.name for path in (root / "data/models/pathological/spy").iterdir()}
    assert output_names == {"predictions.parquet", "scores.json"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimators", "expected_message"),
    [
        ({"svm": FOREST_PARAMS}, "'svm' cannot name an estimator"),
        ({"a": {"class": "SVC"}}, "must include its module"),
        ({"a": {"class": "sklearn.svm.Svc"}}, r"estimators\.a\.class: cannot import"),
        ({"a": {"class": "sklearn.cluster.KMeans"}}, "not a classifier"),
        ({"a": FOREST_PARAMS | {"settings": {"n_estimator": 5}}}, "Did you mean 'n_estimators'"),
        (
            {"a": FOREST_PARAMS | {"settings": {"max_depth": -1}}},
            r"estimators\.a failed.*max_depth",
        ),
    ],
)
def test_pipeline_reports_invalid_estimator_params(root, estimators, expected_message):
    configure_estimators(root, **estimators)
    with pytest.raises(SvdcurateError, match=expected_message):
        run_stages(root, "fingerprint", "baseline")
