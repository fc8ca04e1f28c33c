"""Reading from a workbook's XML what python-calamine does not report.

That is the number formats and the formulas without a cached value of .xlsx, and the percentages
and merged cells of .ods.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from svdcurate.io.tables.formats import MAX_TABLE_BYTES

PERCENT_FORMAT = "0%"
_BUILTIN_FORMATS = {"9": PERCENT_FORMAT, "10": PERCENT_FORMAT}
# The literal text of a number format, in which % does not scale the number.
_FORMAT_LITERAL_PATTERN = re.compile(r'"[^"]*"|[\\_*].')
_FORMULA_PATTERN = re.compile(rb"f[ >/](?<=[<:]f.)")
_DISTANT_CELL_PATTERN = re.compile(rb'r="(?:[A-Z]{2}|[A-Z]\d{7})')
_CALAMINE_CELL_BYTES = 32
_CHUNK_BYTES = 1 << 20
_CHUNK_OVERLAP_BYTES = 16
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"

type CellPosition = tuple[int, int]  # row index and column index, from 0


@dataclass
class SheetMarkup:
    """The properties of a worksheet's cells."""

    # The cells of PERCENT_FORMAT, and of each zero-padding format such as "000".
    positions_by_format: dict[str, list[CellPosition]] = field(default_factory=dict)
    uncached_formulas: list[CellPosition] = field(default_factory=list)
    merged_ranges: list[tuple[CellPosition, CellPosition]] = field(default_factory=list)
    end: CellPosition = (0, 0)  # the last row and column with a value; (0, 0) if not scanned


def read_markup(archive: ZipFile) -> dict[str, SheetMarkup]:
    """Return the markup of the sheets in `archive`, by title."""
    names = archive.namelist()
    if "content.xml" in names:
        return _read_ods_markup(archive)
    return _read_xlsx_markup(archive) if "xl/workbook.xml" in names else {}


def format_cell_reference(position: CellPosition) -> str:
    """Return the reference of the cell at `position`, such as B7."""
    letters = ""
    number = position[1] + 1
    while number:
        number, remainder = divmod(number - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return f"{letters}{position[0] + 1}"


def _parse_column_index(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _read_xlsx_markup(archive: ZipFile) -> dict[str, SheetMarkup]:
    workbook = fromstring(archive.read("xl/workbook.xml"))
    relationships = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): element.get("Target", "") for element in relationships}
    format_by_style = _read_number_formats(archive)
    # Libraries that do not calculate store 0 as a formula's value, and request a calculation.
    has_placeholders = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    markups = {}
    for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
        sheet_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        member = posixpath.normpath(posixpath.join("/xl", targets.get(sheet_id, ""))).lstrip("/")
        if member in archive.namelist() and _requires_scan(archive, member, format_by_style):
            cells = _iterate_xlsx_cells(archive, member)
            markups[sheet.attrib["name"]] = _scan_cells(cells, format_by_style, has_placeholders)
    return markups


def _read_number_formats(archive: ZipFile) -> dict[str, str]:
    """Return the percent and zero-padding formats, by style index."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = dict(_BUILTIN_FORMATS)
    for element in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[element.get("numFmtId", "")] = element.get("formatCode", "")
    format_by_style = {}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", "0"), "")
        if "%" in _FORMAT_LITERAL_PATTERN.sub("", code):
            format_by_style[str(index)] = PERCENT_FORMAT
        elif re.fullmatch("00+", code):
            format_by_style[str(index)] = code
    return format_by_style


def _requires_scan(archive: ZipFile, member: str, format_by_style: dict[str, str]) -> bool:
    """Return whether a sheet may have any markup. This is much faster than parsing its XML."""
    if format_by_style:
        return True
    window = b""
    with archive.open(member) as file:
        while chunk := file.read(_CHUNK_BYTES):
            window = window[-_CHUNK_OVERLAP_BYTES:] + chunk
            if _FORMULA_PATTERN.search(window) or _DISTANT_CELL_PATTERN.search(window):
                return True
    return False


def _iterate_xlsx_cells(archive: ZipFile, member: str) -> Iterator[tuple[CellPosition, Element]]:
    """Yield the cells that have content. The references of rows and cells are optional."""
    row_index = -1
    with archive.open(member) as file:
        for _, row in iterparse(file):
            if not row.tag.endswith("}row"):
                continue
            row_index = int(row.get("r", row_index + 2)) - 1
            column_index = -1
            for cell in row:
                reference = cell.get("r")
                column_index = _parse_column_index(reference) if reference else column_index + 1
                if len(cell):
                    yield (row_index, column_index), cell
            row.clear()


def _scan_cells(
    cells: Iterator[tuple[CellPosition, Element]],
    format_by_style: dict[str, str],
    has_placeholders: bool,
) -> SheetMarkup:
    markup = SheetMarkup()
    for position, cell in cells:
        markup.end = (position[0], max(markup.end[1], position[1]))
        if number_format := format_by_style.get(cell.get("s", "0")):
            markup.positions_by_format.setdefault(number_format, []).append(position)
        if cell[0].tag.endswith("}f"):
            value = cell.findtext("{*}v")
            is_missing = value is None or (not value and cell.get("t") != "str")
            if is_missing or (has_placeholders and value == "0"):
                markup.uncached_formulas.append(position)
    return markup


def _read_ods_markup(archive: ZipFile) -> dict[str, SheetMarkup]:
    markups = {}
    markup = SheetMarkup()
    row_index = 0
    with archive.open("content.xml") as file:
        for _, element in iterparse(file):
            if element.tag == f"{_ODS_TABLE}table-row":
                row_count = int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
                _scan_ods_row(element, range(row_index, row_index + row_count), markup)
                row_index += row_count
                element.clear()
            elif element.tag == f"{_ODS_TABLE}table":
                markups[element.get(f"{_ODS_TABLE}name", "")] = markup
                markup = SheetMarkup()
                row_index = 0
    return markups


def _scan_ods_row(row: Element, row_indices: range, markup: SheetMarkup) -> None:
    """Add the cells of `row`, which is repeated at each of `row_indices`, to `markup`."""
    columns = range(0)
    for cell in row:
        column_count = int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        columns = range(columns.stop, columns.stop + column_count)
        start = (row_indices.start, columns.start)
        value_type = cell.get(f"{_ODS_OFFICE}value-type")
        if value_type is not None:
            markup.end = (row_indices[-1], max(markup.end[1], columns[-1]))
        elif f"{_ODS_TABLE}formula" in cell.attrib and not len(cell):
            markup.uncached_formulas.append(start)
        if value_type == "percentage":
            validate_extent(markup.end)
            positions = markup.positions_by_format.setdefault(PERCENT_FORMAT, [])
            positions += product(row_indices, columns)
        if (row_span := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
            markup.merged_ranges.append((start, (start[0] + row_span - 1, start[1])))


def validate_extent(end: CellPosition) -> None:
    """Raise ValueError if python-calamine's dense grid up to `end` exceeds the size limit."""
    if (end[0] + 1) * (end[1] + 1) * _CALAMINE_CELL_BYTES > MAX_TABLE_BYTES:
        raise ValueError(
            f"its cells up to {format_cell_reference(end)} exceed 1 GB, the limit for a table; "
            "delete any values outside the table"
        )
