"""Aliases for data whose keys are not known statically. Data with fixed keys has a TypedDict."""

from typing import Any

# A JSON object whose structure is defined elsewhere: by a third party, or by a pydantic model.
type JsonObject = dict[str, Any]

# One row of a table with arbitrary columns, by column name.
type TableRow = dict[str, Any]
