"""The location of the workspace files that ship with the package."""

from pathlib import Path

TEMPLATE_DIRECTORY = Path(__file__).parent / "template"
