"""The registry of feature groups: the modules of `groups/`, which define `GROUP`."""

from collections.abc import Iterable
from functools import cache

from svdcurate.features.base import Availability, FeatureColumn, FeatureGroup
from svdcurate.io.registry import Registry

_PACKAGE = "svdcurate.features.groups"  # fingerprint: include plug-ins
FEATURE_GROUPS = Registry[FeatureGroup]("feature group", _PACKAGE, "GROUP")


@cache
def get_feature_groups() -> dict[str, FeatureGroup]:
    """Return the feature groups by name, in column order.

    Raise ValueError if two groups declare the same column.
    """
    groups_by_name = FEATURE_GROUPS.load_all()
    group_name_by_column: dict[str, str] = {}
    for name, group in groups_by_name.items():
        for column in group.columns:
            if column in group_name_by_column:
                raise ValueError(
                    f"The feature groups {group_name_by_column[column]!r} and {name!r} both "
                    f"declare the column {column!r}. Rename it in one of them."
                )
            group_name_by_column[column] = name
    return dict(sorted(groups_by_name.items(), key=lambda item: item[1].position))


def get_group_names(*availabilities: Availability) -> tuple[str, ...]:
    """Return the names of the groups with any of `availabilities`, in column order."""
    groups = get_feature_groups()
    return tuple(name for name, group in groups.items() if group.availability in availabilities)


def get_default_groups() -> tuple[str, ...]:
    """Return the names of the groups that `measure` uses by default."""
    return get_group_names("always", "default")


def get_pipeline_groups() -> tuple[str, ...]:
    """Return the names of the groups that the pipeline measures."""
    return get_group_names("always", "default", "pipeline")


def get_optional_groups() -> tuple[str, ...]:
    """Return the names of the groups that `--features` can select."""
    return get_group_names("default", "pipeline", "on request")


def find_groups_with_columns(column_names: Iterable[str]) -> tuple[str, ...]:
    """Return the names of the groups that declare any of `column_names`."""
    requested_columns = set(column_names)
    groups = get_feature_groups()
    return tuple(
        name for name, group in groups.items() if not requested_columns.isdisjoint(group.columns)
    )


def get_feature_columns(group_names: Iterable[str]) -> dict[str, FeatureColumn]:
    """Return the columns of the groups `group_names`, by column name."""
    groups = get_feature_groups()
    columns: dict[str, FeatureColumn] = {}
    for name in group_names:
        columns |= groups[name].columns
    return columns


def select_model_inputs(column_names: Iterable[str]) -> list[str]:
    """Return those of `column_names` that are declared with `model_input`, in the same order."""
    columns = get_feature_columns(get_feature_groups())
    return [name for name in column_names if name in columns and columns[name].model_input]
