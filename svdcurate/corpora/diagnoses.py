"""Labels for the diagnoses in a clinic's table. The names and groups are model-labelled."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from svdcurate.corpora.labels import (
    HEALTHY,
    UNKNOWN_LABEL,
    Label,
    LabelSet,
    get_label_key,
    is_missing_label,
    join_labels,
    split_cell,
)
from svdcurate.corpora.svd.labels import LABELS as SVD_LABELS
from svdcurate.corpora.unknown_labels import format_unknown_labels
from svdcurate.errors import UsageError
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params import Params, SourceParams

_HEALTHY_SPELLINGS = (
    HEALTHY, "normal", "control", "controls", "healthy control", "HC", "normal voice",
    "normophonic", "euphonic", "no pathology", "no finding", "no findings", "no voice disorder",
    "gesund", "stimmgesund", "Kontrolle", "Kontrollgruppe", "Normalbefund", "ohne Befund", "o. B.",
    "unauffällig",
)  # fmt: skip
_ALIASES = {
    "vocal nodules": ("nodules", "nodule", "vocal fold nodules", "vocal cord nodules", "Knötchen",
                      "Stimmlippenknötchen"),
    "vocal fold polyp": ("polyp", "polyps", "vocal polyp", "vocal cord polyp"),
    "vocal fold paralysis": ("vocal cord paralysis", "unilateral vocal fold paralysis", "UVFP",
                             "recurrent laryngeal nerve palsy", "Stimmlippenlähmung"),
    "cyst": ("vocal fold cyst", "vocal cord cyst", "Zyste"),
    "Reinke's oedema": ("Reinke's edema", "Reinke edema", "Reinke oedema"),
    "Parkinson's disease": ("Parkinson", "Parkinson's", "Parkinson disease"),
    "spasmodic dysphonia": ("laryngeal dystonia",),
    "papilloma": ("papillomatosis",),
    "presbyphonia": ("Presbyphonie",),
    "gastro-oesophageal reflux disease": ("reflux",),
}  # fmt: skip
# The English name, group and aliases of the labels that the SVD does not have.
_ADDITIONAL_LABELS = (
    ("muscle tension dysphonia", "functional", ("MTD",)),
    ("vocal fold paresis", "neurological", ("paresis", "Stimmlippenparese")),
    ("voice tremor", "neurological", ("vocal tremor", "tremor")),
    ("sulcus vocalis", "structural", ("sulcus",)),
    ("vocal fold scar", "structural", ("scar",)),
    ("vocal fold atrophy", "structural", ("atrophy",)),
    ("laryngopharyngeal reflux", "inflammatory", ("LPR",)),
    ("voice disorder", "unspecified", ("pathological", "pathologisch", "patient")),
)


def _build_default_labels() -> LabelSet:
    """Return the SVD's labels under their English names, and _ADDITIONAL_LABELS."""
    labels = []
    for label in SVD_LABELS.by_name.values():
        aliases = (label.name, *label.aliases, *_ALIASES.get(label.english, ()))
        labels.append(label._replace(name=label.english, aliases=aliases))
    for name, group, aliases in _ADDITIONAL_LABELS:
        labels.append(Label(name, name, group, aliases))
    return LabelSet(labels)


LABELS = _build_default_labels()


class _Diagnosis(NamedTuple):
    """The parsed content of a cell of the column `diagnosis`."""

    pathologies: str | None  # empty if healthy, and None if missing
    unknown_labels: list[str]


class _DiagnosisParser:
    """A parser of cells that applies the label declarations of params.yaml."""

    def __init__(self, labels: LabelSet, source: SourceParams) -> None:
        self._labels = labels
        self._healthy_keys = _get_healthy_keys(source)
        self._missing_keys = _get_keys(source.missing)
        self._is_unknown_disorder = source.other_labels == "disorder"

    def parse_cell(self, cell: str) -> _Diagnosis:
        """Parse `cell` as one label if it is known as a whole, and otherwise as a list."""
        key = get_label_key(cell)
        is_declared = key in self._healthy_keys or key in self._missing_keys
        is_single_label = is_declared or self._labels.find_name(cell) or is_missing_label(cell)
        names = set()
        unknown_labels = []
        is_healthy = False
        for spelling in [cell] if is_single_label else dict.fromkeys(split_cell(cell)):
            key = get_label_key(spelling)
            if key in self._missing_keys:
                continue
            if key in self._healthy_keys:
                is_healthy = True
            elif name := self._labels.find_name(spelling):
                names.add(name)
            elif not is_missing_label(spelling):
                unknown_labels.append(spelling)
        if self._is_unknown_disorder:
            names.update(unknown_labels)  # the manifest replaces them with UNKNOWN_LABEL
        if names:
            return _Diagnosis(join_labels(names), unknown_labels)
        return _Diagnosis("" if is_healthy and not unknown_labels else None, unknown_labels)


def build_declared_labels(params: Params) -> LabelSet:
    """Return LABELS, extended by the labels that a cohort or `source.labels` names.

    Raise UsageError if a label is in several of `source.labels`, `healthy` and `missing`.
    """
    _validate_disjoint_declarations(params.source)
    group_by_key = {get_label_key(group): group for group in LABELS.groups}
    cohort_keywords = {*group_by_key, get_label_key(UNKNOWN_LABEL)}
    declared_names: list[str] = []
    for cohort in params.cohorts.values():
        for name in cohort.label_spellings:
            if get_label_key(name) not in cohort_keywords:
                declared_names.append(name)
    declared_names += params.source.labels

    healthy_keys = _get_healthy_keys(params.source)
    custom_labels = {}
    for name in declared_names:
        key = get_label_key(name)
        if key in healthy_keys or LABELS.find_name(name) is not None:
            continue
        if group := group_by_key.get(key):
            custom_labels[key] = Label(group, group, group)
            continue
        # Commas and semicolons separate the labels in a cell, so a name cannot contain them.
        sanitized_name = " ".join(re.split(r"[,;\s]+", name.strip()))
        aliases = () if get_label_key(sanitized_name) == key else (name,)
        custom_labels[key] = Label(sanitized_name, sanitized_name, aliases=aliases)
    return LabelSet([*LABELS.by_name.values(), *custom_labels.values()])


def read_diagnoses(table: UserTable, labels: LabelSet, source: SourceParams) -> pd.DataFrame:
    """Parse the column `diagnosis` into `pathologies` and `healthy`, both null if it is missing.

    Raise TableError with all unknown labels, unless `source.other_labels` gives them a meaning.
    """
    cells = table.cells["diagnosis"]
    parser = _DiagnosisParser(labels, source)
    pathologies_by_cell = {}
    unknown_labels_by_cell = {}
    for cell in cells.dropna().unique():
        diagnosis = parser.parse_cell(cell)
        pathologies_by_cell[cell] = diagnosis.pathologies
        if diagnosis.unknown_labels:
            unknown_labels_by_cell[cell] = diagnosis.unknown_labels
    if unknown_labels_by_cell and source.other_labels == "error":
        unknown_labels = cells.map(unknown_labels_by_cell).dropna().explode().astype("str")
        table.report_error(format_unknown_labels(table, unknown_labels, source))

    pathologies = cells.map(pathologies_by_cell).astype("str")
    is_healthy = (pathologies == "").astype("boolean").mask(pathologies.isna())
    return pd.DataFrame({"pathologies": pathologies, "healthy": is_healthy})


def is_known_diagnosis(text: str, params: Params) -> bool:
    """Return whether `text` has only labels that are built in or that `params` declares."""
    parser = _DiagnosisParser(build_declared_labels(params), params.source)
    return not parser.parse_cell(text).unknown_labels


def _validate_disjoint_declarations(source: SourceParams) -> None:
    """Raise UsageError if a label is in several of `source.labels`, `healthy` and `missing`."""
    parameter_by_key: dict[str, str] = {}
    conflicts = []
    for parameter in ("labels", "healthy", "missing"):
        for name in getattr(source, parameter):
            first_parameter = parameter_by_key.setdefault(get_label_key(name), parameter)
            if first_parameter != parameter:
                conflicts.append(f"{name!r} is in source.{first_parameter} and source.{parameter}")
    if conflicts:
        raise UsageError(f"params.yaml: {'; '.join(conflicts)}. Keep each label in one list.")


def _get_healthy_keys(source: SourceParams) -> set[str]:
    """Return the keys of the diagnoses that mean healthy."""
    return _get_keys([*_HEALTHY_SPELLINGS, *source.healthy])


def _get_keys(names: Iterable[str]) -> set[str]:
    return {get_label_key(name) for name in names}
