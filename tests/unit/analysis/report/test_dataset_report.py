"""The parts of the dataset report that depend on the classes and on the size of a group."""

import pandas as pd
import pytest

from svdcurate.analysis.report.contents import CohortReportData
from svdcurate.analysis.report.dataset_warnings import _iter_confound_warnings
from svdcurate.analysis.report.subgroup_table import (
    build_held_out_table,
    build_subgroup_table,
    list_untested_corpora,
)


@pytest.mark.parametrize(("summary", "warning_count"), [({}, 0), ({"classes": list("abc")}, 1)])
def test_confound_warning_depends_on_the_class_count(summary, warning_count):
    models = {"corpus": {"folds": {"uar_low": 0.4}}}
    cohort = CohortReportData(pd.DataFrame(), summary, models, {})
    assert len(list(_iter_confound_warnings({"diagnosis": cohort}))) == warning_count


def test_subgroup_table_withholds_a_small_sex_of_a_binary_cohort():
    by_sex = {
        "female": {"speakers": 40, "cases": 20, "controls": 20, "uar": 0.7},
        "male": {"speakers": 2, "cases": 1, "controls": 1, "uar": 0.5},
    }
    table = build_subgroup_table({"reference": {"folds": {"by_sex": by_sex}}})
    assert table.rows == {"reference": {"Women": by_sex["female"], "Men": {"speakers": 2}}}


def test_untested_corpus_has_a_reason_and_no_column():
    scores = {
        "held_out_corpus": {"svd": {"auc": 0.7}, "voiced": None},
        "held_out_corpus_unavailable": {"voiced": "it has no cases"},
    }
    models = {"age_sex": scores, "reference": scores}
    assert build_held_out_table(models).group_titles == ["svd"]
    assert list_untested_corpora(models) == ["Not tested on voiced, since it has no cases."]
