// Add search and sorting to long tables. Without JavaScript, they remain static tables.
const MIN_ROW_COUNT = 8;
// The next value of `aria-sort` on a click. null restores the original row order.
const NEXT_SORT_ORDER = { null: "ascending", ascending: "descending", descending: null };

/** Return the number at the start of `text`, such as 0.001 for "<0.001", or NaN. */
function parseNumber(text) {
  return parseFloat(text.replace(/^[<>]\s*/, "").replace("−", "-").replaceAll(",", ""));
}

/** Return the text of the cell's first node, which excludes a confidence interval. */
function getSortText(row, columnIndex) {
  return row.cells[columnIndex]?.firstChild?.textContent ?? "";
}

/** Return a copy of `rows` sorted by a column. Cells without a number come last in either order. */
function sortRows(rows, columnIndex, order) {
  const direction = order === "ascending" ? 1 : -1;
  return rows.toSorted((rowA, rowB) => {
    const textA = getSortText(rowA, columnIndex);
    const textB = getSortText(rowB, columnIndex);
    const numberA = parseNumber(textA);
    const numberB = parseNumber(textB);
    if (isNaN(numberA) !== isNaN(numberB)) {
      return isNaN(numberA) ? 1 : -1;
    }
    return direction * (numberA - numberB || textA.localeCompare(textB, "en", { numeric: true }));
  });
}

/** Insert a search field above `table` that hides the `rows` without all search terms. */
function addSearchField(table, rows) {
  const searchField = document.createElement("input");
  searchField.type = "search";
  searchField.placeholder = `Search these ${rows.length} rows`;
  searchField.ariaLabel = "Search the table below";
  searchField.oninput = () => {
    const terms = searchField.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const rowText = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !terms.every((term) => rowText.includes(term));
    }
  };
  table.parentElement.before(searchField);
}

/** Turn each header of `table` into a button that sorts `rows` by its column. */
function addSortButtons(table, rows) {
  const headers = [...table.tHead.rows[0].cells];
  for (const [columnIndex, header] of headers.entries()) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.onclick = () => {
      const order = NEXT_SORT_ORDER[header.ariaSort];
      for (const otherHeader of headers) {
        otherHeader.ariaSort = null;
      }
      header.ariaSort = order;
      const orderedRows = order ? sortRows(rows, columnIndex, order) : rows;
      table.tBodies[0].append(...orderedRows);
    };
  }
}

for (const table of document.querySelectorAll(".scroll table:has(thead)")) {
  const rows = [...(table.tBodies[0]?.rows ?? [])];
  if (rows.length >= MIN_ROW_COUNT) {
    addSearchField(table, rows);
    addSortButtons(table, rows);
  }
}
