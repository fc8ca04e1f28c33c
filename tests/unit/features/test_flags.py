"""Formatting and parsing of the `flags` column and of reasons."""

import pandas as pd
import pytest

from svdcurate.curation.flags import CurationFlag
from svdcurate.features.flags import add_flag, explode_flags, get_flag_details, has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.io.audio.flags import DecodingFlag
from svdcurate.reasons import ExclusionReason, format_reason, parse_reasons


def make_table(*cells):
    return pd.DataFrame({"flags": pd.Series(cells, dtype="str")})


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("clipped", True),
        ("very quiet; clipped; DC offset", True),
        ("very quiet;clipped ", True),
        ("same samples as clipped", False),
        ("clipped peaks", False),
        ("", False),
        (None, False),
    ],
)
def test_has_flag_matches_only_complete_flags(cell, expected):
    assert has_flag(make_table(cell), QualityFlag.CLIPPED).tolist() == [expected]


def test_add_flag_appends_text_to_masked_rows():
    table = make_table("", "clipped", "clipped")
    details = pd.Series({1: "7-a_n", 0: "8-a_n"}, dtype="str")
    add_flag(table, pd.Series([True, True, False]), CurationFlag.DUPLICATE, details)
    add_flag(table, pd.Series([True, False, False]), CurationFlag.KEPT_BY_USER)
    assert table["flags"].tolist() == [
        "same samples as 8-a_n; kept by the user",
        "clipped; same samples as 7-a_n",
        "clipped",
    ]


def test_get_flag_details_returns_only_flagged_rows():
    table = make_table("clipped", "channels differ, number 2 was measured; header repaired", None)
    assert get_flag_details(table, DecodingFlag.CHANNELS_DIFFER).to_dict() == {1: "2"}
    assert get_flag_details(table, CurationFlag.DUPLICATE).empty


def test_get_flag_details_keeps_semicolon_inside_detail():
    table = make_table("same samples as a;b-a_n; clipped")
    assert get_flag_details(table, CurationFlag.DUPLICATE).tolist() == ["a;b-a_n"]


def test_explode_flags_returns_one_row_per_flag():
    flags = explode_flags(make_table("", "clipped; sounds like /i/, not /a/"))["flags"]
    assert list(flags.items()) == [(1, "clipped"), (1, "sounds like /i/, not /a/")]


def test_parse_reasons_inverts_format_reason():
    details = pd.Series(["noise: a door\nslams", None], dtype="str")
    parsed_reasons = parse_reasons(format_reason(ExclusionReason.EXCLUDED_BY_USER, details))
    assert parsed_reasons.loc[0].tolist() == ["excluded by the user", "noise: a door\nslams"]
    assert parsed_reasons.loc[1].isna().all()
