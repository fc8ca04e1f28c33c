"""Generation of the schema files of a workspace."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from svdcurate.features.registry import get_pipeline_groups
from svdcurate.features.schemas import (
    SCHEMAS_WITH_FEATURES,
    TEMPLATE_SCHEMA_DIRECTORY,
    build_schema_fields,
)
from svdcurate.io.tables.schema import CHECK_NAMES
from svdcurate.io.yaml import dump_yaml

_ID_COLUMNS = ("session_id", "speaker_id", "pair_id")


def compose_schemas(
    id_dtype: Literal["Int64", "str"] = "Int64", features: Iterable[str] | None = None
) -> dict[str, str]:
    """Return the YAML text of each schema, by its path relative to the workspace root.

    `id_dtype` is the type of the ID columns. `features` are the feature groups, by default those
    that the pipeline measures.
    """
    group_names = get_pipeline_groups() if features is None else tuple(features)
    string_columns = _ID_COLUMNS if id_dtype == "str" else ()
    return {
        f"schemas/{path.name}": _render_schema(path, group_names, string_columns)
        for path in sorted(TEMPLATE_SCHEMA_DIRECTORY.glob("*.yaml"))
    }


def _render_schema(path: Path, features: Iterable[str], string_columns: tuple[str, ...]) -> str:
    """Return the template `path` with the columns of `features`, and `string_columns` as strings.

    A template that needs neither change is returned verbatim, which preserves its comments.
    """
    is_modified = path.stem in SCHEMAS_WITH_FEATURES
    if is_modified or string_columns:
        schema = build_schema_fields(path.stem, features)
        columns = schema.get("columns", {})
        for name in string_columns:
            if name in columns:
                fields = columns[name]
                columns[name] = {key: fields[key] for key in fields if key not in CHECK_NAMES}
                columns[name]["dtype"] = "str"
                is_modified = True
        if is_modified:
            return dump_yaml(schema, compact=True)
    return path.read_text(encoding="utf-8")
