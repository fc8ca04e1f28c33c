"""Rendering of the HTML templates. Autoescaping is on, so user text cannot inject markup."""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from svdcurate.analysis.describe.formatting import format_significant_digits
from svdcurate.io.tables.schema import ColumnSchema

# The code fingerprint includes the files that string literals name, so a change to one of these
# invalidates the report stage.
_LAYOUT_FILE = "templates/page.html.j2"
_STYLE_FILE = "templates/style.css"
_SCRIPT_FILE = "templates/tables.js"

_PACKAGE_DIRECTORY = Path(__file__).parent
_MISSING_VALUE = "–"
_MINUS_SIGN = "−"


def render_template(template: str, **variables: object) -> str:
    """Render `template`, a path relative to this package, with `variables`."""
    script = (_PACKAGE_DIRECTORY / _SCRIPT_FILE).read_text("utf-8")
    # The page's Content Security Policy allows only the script with this hash.
    script_hash = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    compiled_template = _get_environment().get_template(template)
    return compiled_template.render(
        variables, layout=_LAYOUT_FILE, style=_STYLE_FILE, script=script, script_hash=script_hash
    )


def format_column_title(name: str, column: ColumnSchema) -> str:
    """Return the display title of the column `name`, followed by its unit if it has one."""
    title = column.title or name
    if column.unit in ("ratio", "none"):
        return title
    return f"{title} ({column.unit})"


@cache
def _get_environment() -> Environment:
    """Return the shared Jinja environment, which compiles each template once."""
    environment = Environment(
        loader=FileSystemLoader(_PACKAGE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_count": "{:,}".format,
        "format_decimal": _format_decimal,
        "format_measurement": _format_measurement,
        "format_cell": _format_cell,
    }
    return environment


def _format_decimal(value: float | None) -> str:
    """Return `value` with two decimal places."""
    if value is None:
        return _MISSING_VALUE
    return f"{value:z.2f}".replace("-", _MINUS_SIGN)


def _format_measurement(value: float | None) -> str:
    """Return `value` with three significant digits."""
    if value is None or pd.isna(value):
        return _MISSING_VALUE
    return format_significant_digits(value).replace("-", _MINUS_SIGN)


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, int):
        return f"{value:,}"
    return str(value)
