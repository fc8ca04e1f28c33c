"""Generate the manual's reference pages from the code: `python docs/make_reference.py`."""

import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

from typer.main import get_command

import svdcurate
from svdcurate.features.registry import get_feature_groups
from svdcurate.features.schemas import TEMPLATE_SCHEMA_DIRECTORY, get_builtin_schema
from svdcurate.ui.cli import app

TABLE_LOCATIONS = {
    "features": "data/cured/features.parquet",
    "exclusions": "data/cured/exclusions.parquet",
    "indices": "data/cured/indices.parquet",
    "recordings": "data/index/recordings.parquet",
    "sessions": "data/index/sessions.parquet",
    "skipped_files": "data/index/skipped_files.parquet",
    "measurements": "data/measured/measurements.parquet, and the output of measure",
    "frames": "data/measured/frames.parquet",
    "parts": "data/parts.parquet",
    "split": "data/splits/COHORT.parquet",
    "cohort": "data/cohorts/COHORT/raw.parquet and treated.parquet",
    "predictions": "data/models/COHORT/MODEL/predictions.parquet",
    "class_split": "data/splits/COHORT.parquet, where the cohort has classes",
    "class_predictions": "data/models/COHORT/MODEL/predictions.parquet, where it has classes",
    "rating_split": "data/splits/COHORT.parquet, where the cohort has a rating",
    "rating_predictions": "data/results/ratings/COHORT.parquet",
    "silva": "data/experiments/silva.parquet",
    "amara": "data/experiments/amara.parquet",
}
DICTIONARY_INTRODUCTION = """# Data dictionary

The files in `schemas/` define every table, and each table is validated as it is written. A null is
a value that could not be measured, never a zero; `flags` gives the reason ([the
flags](measures.md#flags)).

MFCC columns run from `mfcc_energy` and `mfcc_c1` to `mfcc_c12`, then the same after `mfcc_delta_`
and `mfcc_delta2_`. In a recording's row they end in `_mean` or `_sd`. They are natural logarithms,
per frame for Δ and per frame squared for ΔΔ.
"""
COMMANDS_INTRODUCTION = """# Commands

Each command's `--help` says the same as this page. The [Python API](python.md) has a function for
each.

- **Output.** `-o FILE` selects the format by its suffix. Without it, a terminal gets a short
  table and a pipe gets all columns as CSV. Messages and progress go to standard error.
- **Spreadsheets.** In CSV, text that could be read as a formula gets a leading `'`; a signed number
  does not. In `.xlsx`, text stays text, so an id such as `007` survives.
- **Your files are never overwritten.** An output may not be an input, be inside a release, or be
  one of a workspace's own files. It replaces only an unchanged output of an earlier command, whose
  checksum is in your user's cache directory. Any other file stops the command.
- **The exit status** is 0 on success, 1 if the command ran and found something (such as a
  flagged recording, a leak or a damaged release), and 2 on an error.
- **DVC's own commands** work too in an activated venv: `dvc repro`, `dvc metrics show`, `dvc
  metrics diff`, `dvc plots show` and `dvc exp run -S limits.method=sd`. `dvc status` always lists
  the stage `fingerprint`, and the `dvc push` that DVC suggests
  [sends no private data](release.md#share-a-release). DVC displays `data/results/headline.json`:
  each cohort's UAR, or R² for a rating, of the first voice model in `run.models`. All scores are in
  `metrics.json` beside it. `dvc exp show --only-changed --drop 'data/'` fits a screen.
"""
PYTHON_INTRODUCTION = """# Python

This page lists the public API of `import svdcurate`. The examples run in a workspace that has the
release `1.0.0`, and two recordings in `new/`, as in [Check new recordings](check.md). `help()`
shows the same text.
"""


def render_commands_page():
    """Return the Markdown reference of all visible commands."""
    lines = [COMMANDS_INTRODUCTION]
    for name, command in get_command(app).commands.items():
        if command.hidden:
            continue
        description, _, examples = command.help.partition("\b")
        lines += [f"## {name}\n", description.strip(), ""]
        if command.params:
            lines.append("| Parameter | Default | Meaning |\n|---|---|---|")
        lines += map(render_parameter_row, command.params)
        examples = textwrap.dedent(examples.partition(":\n")[2]).strip()
        lines += ["", "```text", examples, "```", ""]
    return "\n".join(lines)


def render_parameter_row(parameter):
    """Return the table row of a command's argument or option."""
    names = [name for name in parameter.opts + parameter.secondary_opts if name.startswith("-")]
    usage = " ".join(filter(None, [", ".join(names), parameter.metavar]))
    default = parameter.default
    if parameter.required:
        default = "required"
    elif default is None or isinstance(default, bool):
        default = ""
    cells = [f"`{usage}`", str(default), parameter.help or ""]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def render_python_page():
    """Return the Markdown reference of the public functions, classes and errors."""
    functions = {}
    classes = {}
    errors = {}
    for name in svdcurate.__all__:
        value = getattr(svdcurate, name)
        if name.endswith("Error"):
            errors[name] = value
        elif inspect.isclass(value):
            classes[name] = value
        elif inspect.isroutine(value):
            functions[name] = value

    links = [f"[`{name}`](#{name})" for name in functions]
    links += [f"[`{name}`](#class-{name.lower()})" for name in classes]
    lines = [PYTHON_INTRODUCTION, ", ".join([*links, "[errors](#errors)\n"])]
    for name, function in functions.items():
        lines += [f"## {name}\n", render_signature(f"svdcurate.{name}", function)]
        lines += render_docstring(function)
    for name, cls in classes.items():
        lines += render_class(name, cls)
    lines += ["## Errors\n", "| Class | Meaning |\n|---|---|"]
    for name in sorted(errors, key=lambda name: name != "SvdcurateError"):
        lines.append(f"| `{name}` | {inspect.getdoc(errors[name]).splitlines()[0]} |")
    return "\n".join([*lines, ""])


def render_class(name, cls):
    """Return the lines for a class and its methods and properties.

    Data attributes are documented in the Attributes section of the class's docstring.
    """
    lines = [f"## Class {name}\n"]
    if "\nParameters\n" in inspect.getdoc(cls):
        lines.append(render_signature(f"svdcurate.{name}", cls))
    lines += render_docstring(cls)
    for member_name, member in list_members(cls).items():
        function = unwrap_descriptor(member)
        if member_name.startswith("_") or not inspect.isfunction(function):
            continue
        if not inspect.getdoc(function):
            continue
        lines.append(f"### {name}.{member_name}\n")
        if not isinstance(member, property | cached_property):
            lines.append(render_signature(member_name, getattr(cls, member_name)))
        lines += render_docstring(function)
    return lines


def list_members(cls):
    """Return the members that `cls` and its base classes in this package define, by name."""
    members = {}
    for owner in (*cls.__bases__, cls):
        if owner.__module__.startswith("svdcurate."):
            members |= vars(owner)
    return members


def unwrap_descriptor(member):
    """Return the function behind a property or class method, or else `member`."""
    if isinstance(member, cached_property):
        return member.func
    if isinstance(member, property):
        return member.fget
    return getattr(member, "__func__", member)


def render_signature(name, function):
    """Return the signature of `function` as inline code, without annotations and `self`."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`\n"


def render_docstring(value):
    """Return the numpydoc docstring of `value` as lines of Markdown."""
    summary, *sections = re.split(r"\n\n(\w[\w ]*)\n-+\n", inspect.getdoc(value))
    lines = [summary, ""]
    for heading, text in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            lines += ["```pycon", text, "```"]
        elif heading in ("References", "Notes", "See Also"):
            lines.append(text)
        else:
            lines += render_definitions(heading, text)
        lines.append("")
    return lines


def render_definitions(heading, text):
    """Return a list item for each entry of a numpydoc section such as Parameters."""
    prefix = {"Parameters": "", "Attributes": "Attribute "}.get(heading, f"{heading} ")
    items = []
    for first_line, description in re.findall(r"^(\S.*)((?:\n+ .*)*)", text, re.MULTILINE):
        name, _, type_name = first_line.partition(" : ")
        item = f"- {prefix}`{name}`"
        if type_name:
            item += f" ({type_name})"
        if description:
            item += ": " + " ".join(description.split())
        items.append(item)
    return items


def render_dictionary_page():
    """Return the Markdown reference of all tables and their columns."""
    schema_names = {path.stem for path in TEMPLATE_SCHEMA_DIRECTORY.glob("*.yaml")}
    assert set(TABLE_LOCATIONS) == schema_names
    feature_columns = get_builtin_schema("features", get_feature_groups()).columns
    lines = [DICTIONARY_INTRODUCTION]
    for name, location in TABLE_LOCATIONS.items():
        schema = get_builtin_schema(name, get_feature_groups())
        lines.append(f"## {name}\n\n{schema.description}. In {location}.\n")
        lines.append("| Column | Type | Unit | Meaning |\n|---|---|---|---|")
        shared_names = []
        mfcc_count = 0
        for column_name, column in schema.columns.items():
            if column_name.startswith("mfcc_"):
                mfcc_count += 1
            elif name != "features" and column == feature_columns.get(column_name):
                shared_names.append(f"`{column_name}`")
            else:
                lines.append(render_column_row(column_name, column))
        if mfcc_count:
            lines.append(f"| `mfcc_…` | float | | {mfcc_count} columns, named as above |")
        if shared_names:
            lines.append(f"\nAs in features: {', '.join(shared_names)}.")
        lines.append("")
    return "\n".join(lines)


def render_column_row(name, column):
    """Return the table row of a schema's column."""
    dtype = f"{column.dtype}, or null" if column.nullable else column.dtype
    unit = "" if column.unit == "none" else column.unit
    description = column.description
    if column.isin:
        description += ": " + ", ".join(map(str, column.isin))
    return f"| `{name}` | {dtype} | {unit} | {description} |"


PAGES = {
    "commands.md": render_commands_page,
    "python.md": render_python_page,
    "dictionary.md": render_dictionary_page,
}

if __name__ == "__main__":
    for file_name, render_page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(render_page(), encoding="utf-8")
