"""SPDX licence identifiers, and their equivalents on the Hugging Face Hub."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from svdcurate.errors import UsageError

# The Hub's identifier is the SPDX identifier in lower case, except for _HUB_RENAMED.
# https://huggingface.co/docs/hub/repositories-licenses
_HUB_LOWERCASED = (
    "CC0-1.0", "CC-BY-4.0", "CC-BY-3.0", "CC-BY-2.5", "CC-BY-2.0", "CC-BY-SA-4.0", "CC-BY-SA-3.0",
    "CC-BY-NC-4.0", "CC-BY-NC-3.0", "CC-BY-NC-2.0", "CC-BY-ND-4.0", "CC-BY-NC-ND-4.0",
    "CC-BY-NC-ND-3.0", "CC-BY-NC-SA-4.0", "CC-BY-NC-SA-3.0", "CC-BY-NC-SA-2.0", "CDLA-Sharing-1.0",
    "CDLA-Permissive-2.0", "CDLA-Permissive-1.0", "Apache-2.0", "MIT", "AFL-3.0", "Artistic-2.0",
    "BSL-1.0", "BSD-2-Clause", "BSD-3-Clause", "BSD-3-Clause-Clear", "WTFPL", "ECL-2.0", "EPL-1.0",
    "EPL-2.0", "etalab-2.0", "EUPL-1.1", "AGPL-3.0", "GPL-2.0", "GPL-3.0", "LGPL-2.1", "LGPL-3.0",
    "ISC", "LPPL-1.3c", "MS-PL", "MPL-2.0", "OSL-3.0", "PostgreSQL", "OFL-1.1", "NCSA",
    "Unlicense", "Zlib",
)  # fmt: skip
_HUB_RENAMED = {
    "ODC-By-1.0": "odc-by",
    "ODbL-1.0": "odbl",
    "PDDL-1.0": "pddl",
    "C-UDA-1.0": "c-uda",
    "LGPLLR": "lgpl-lr",
    "GFDL-1.1": "gfdl",
    "GFDL-1.2": "gfdl",
    "GFDL-1.3": "gfdl",
}
_HUB_IDS = {licence: licence.lower() for licence in _HUB_LOWERCASED} | _HUB_RENAMED
_CUSTOM_PREFIX = "LicenseRef-"
_CONJUNCTION = " AND "


def parse_licence(text: str, location: str) -> str:
    """Return the SPDX identifier `text` in its canonical letter case.

    Raise UsageError, which names `location` and the closest identifier, if it is not one.
    """
    if re.fullmatch(r"[A-Za-z0-9.-]+", text):  # one identifier, and no compound expression
        with suppress(InvalidLicenseExpression):
            return canonicalize_license_expression(text)
    hint = ""
    if suggestion := _suggest_licence(text):
        hint = f" Did you mean '{suggestion}'?"
    raise UsageError(
        f"{location}: '{text}' is not an SPDX licence identifier.{hint} Set release.licence to "
        f"one from https://spdx.org/licenses/, or to {_CUSTOM_PREFIX}NAME for your own terms."
    )


def combine_licences(licences: Sequence[str | None]) -> str | None:
    """Return the SPDX expression that requires all of `licences`. None reserves all rights."""
    if None in licences:
        return None
    identifiers = {identifier for licence in licences for identifier in split_licences(licence)}
    return _CONJUNCTION.join(sorted(identifiers))


def split_licences(expression: str | None) -> list[str]:
    """Return the identifiers in a result of `combine_licences`, or in a single licence."""
    return expression.split(_CONJUNCTION) if expression else []


def get_licence_url(licence: str) -> str | None:
    """Return the SPDX page of `licence`, or None for a custom licence."""
    if licence.startswith(_CUSTOM_PREFIX):
        return None
    return f"https://spdx.org/licenses/{licence}.html"


def get_hub_licence_id(licence: str) -> str:
    """Return the Hub's identifier of `licence`, or "other" if the Hub does not list it."""
    return _HUB_IDS.get(re.sub("-(only|or-later)$", "", licence), "other")


def _suggest_licence(text: str) -> str | None:
    """Return the common identifier that is closest to `text`, ignoring case and punctuation."""
    licences_by_key = {_normalize_name(licence): licence for licence in _HUB_IDS}
    key = _normalize_name(text)
    matches = [candidate for candidate in licences_by_key if re.fullmatch(rf"{key}\d*", candidate)]
    matches = matches or get_close_matches(key, licences_by_key, n=1)
    return licences_by_key[matches[0]] if matches else None


def _normalize_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
