"""Merging the labels and the extra columns of pooled releases."""

import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.labels import Label, LabelSet
from svdcurate.corpora.registry import CORPORA
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.pipeline.release_source.pool.columns import (
    merge_column_schemas,
    separate_conflicting_columns,
)
from svdcurate.pipeline.release_source.pool.labels import merge_label_sets, translate_labels
from svdcurate.pipeline.release_source.tables import SourceTables


def make_source(**dtypes):
    columns = {
        name: ColumnSchema(dtype=dtype, description=name, unit="none")
        for name, dtype in dtypes.items()
    }
    corpus = CorpusInfo.from_corpus(CORPORA.load("table"), columns=columns)
    table = pd.DataFrame(columns=list(columns))
    return SourceTables(corpus, {}, table, table, table, table)


def test_columns_of_different_types_are_kept_apart():
    sources = separate_conflicting_columns(
        {
            "east": make_source(grade="Int64", smoker="str", corpus="str"),
            "west": make_source(grade="float64", smoker="Int64"),
        }
    )
    assert list(sources["east"].features) == ["grade", "east_smoker", "east_corpus"]
    assert {name: column.dtype for name, column in merge_column_schemas(sources).items()} == {
        "grade": "float64",
        "east_smoker": "str",
        "east_corpus": "str",
        "west_smoker": "Int64",
        "corpus": "str",
    }


def test_every_spelling_selects_the_translated_label():
    label_sets = [CORPORA.load(name).labels for name in ("svd", "voiced", "pvqd", "table")]
    label_sets += [LabelSet([Label(name, name)]) for name in ("Ictus", "ictus")]
    labels = merge_label_sets(label_sets)
    for label_set in label_sets:
        for label in label_set.by_name.values():
            (name,) = translate_labels(pd.Series([label.name]), label_set, labels)
            assert labels.get_label(name).singer == label.singer
            for spelling in (label.name, label.english, *label.aliases):
                assert labels.find_name(spelling) == name
    assert {labels.find_name(name) for name in ("Phonationsknötchen", "nodule", "nodules")} == {
        "vocal nodules"
    }
