/** @file The list of recordings: the review queue first, with search and filters for all others. */

import { createElement, createOptions, getElement } from "dom";

/**
 * @typedef {object} RecordingRow
 * @property {string} key - Identifies the recording in requests.
 * @property {string} name
 * @property {string} file
 * @property {string | number | null} session
 * @property {string | number | null} speaker
 * @property {string | null} utterance
 * @property {string | null} sex
 * @property {string | null} diagnosis - Null in a blind review.
 * @property {string | null} top_issue - Description of the issue with the highest priority.
 * @property {string[]} issueKinds
 * @property {string} [searchText] - Cached by `getSearchText`.
 */

const RENDER_BATCH_SIZE = 100;
const MAX_SCROLL_ROW_COUNT = 10 * RENDER_BATCH_SIZE;
const FILTER_IDS = ["search", "scope", "kind", "utterance", "sex"];
const PREDICATE_BY_SCOPE = {
  queue: (row) => Boolean(row.top_issue),
  pending: isPending,
  decided: (row) => row.key in actionsByKey,
  all: () => true,
};
const listElement = getElement("list");

let allRows = [];
let filteredRows = [];
let rowsByKey = new Map();
let actionsByKey = {};
let resolvedKeys = new Set();
let currentKey = null;
// The most recent currentKey that was in filteredRows. Navigation continues from there.
let navigationKey = null;
let onOpen;

/** @returns {RecordingRow[]} All recordings, in order of decreasing priority. */
export function getAllRows() {
  return allRows;
}

/** @returns {RecordingRow | undefined} The recording with `key`. */
export function getRow(key) {
  return rowsByKey.get(key);
}

/** @returns {string[]} The actions of the corrections that apply to `row`. */
export function getActions(row) {
  return actionsByKey[row.key] ?? [];
}

/** @returns {RecordingRow[]} The recordings of the session of `row`, sorted by name. */
export function getSessionRows(row) {
  if (row.session === null) return [row];
  const sessionRows = allRows.filter((candidate) => candidate.session === row.session);
  return sessionRows.sort((a, b) => a.name.localeCompare(b.name));
}

/** Return whether a correction resolves the issues of `row`. */
export function isResolved(row) {
  return resolvedKeys.has(row.key);
}

/** Return whether `row` has an issue, and the session and utterance that a correction requires. */
function isReviewable(row) {
  return Boolean(row.top_issue) && row.session !== null && row.utterance !== null;
}

/** Return whether `row` still needs a decision. */
export function isPending(row) {
  return isReviewable(row) && !isResolved(row);
}

/**
 * Register the event listeners of the list and its filters.
 * @param {{onOpen: (key: string) => void, onFilterChange: () => void}} callbacks
 */
export function initializeList(callbacks) {
  onOpen = callbacks.onOpen;
  for (const id of FILTER_IDS) {
    getElement(id).addEventListener("input", () => {
      refreshList();
      listElement.scrollTop = 0;
      setCurrentKey(currentKey);
      callbacks.onFilterChange();
    });
  }
  listElement.addEventListener("scroll", () => {
    const { scrollTop, clientHeight, scrollHeight, children } = listElement;
    const isNearEnd = scrollTop + 2 * clientHeight > scrollHeight;
    if (isNearEnd) renderRowsUpTo(children.length + RENDER_BATCH_SIZE);
  });
}

/** Replace all rows with those of `listing`, a `RecordingListing` of listing.py. */
export function setListing({ columns, issue_kinds: issueKindsByKey }) {
  const columnNames = Object.keys(columns);
  allRows = columns.key.map((key, index) => {
    const row = { issueKinds: issueKindsByKey[key] ?? [] };
    for (const name of columnNames) {
      row[name] = columns[name][index] ?? null;
    }
    return row;
  });
  rowsByKey = new Map(allRows.map((row) => [row.key, row]));
  setFilterOptions("kind", Object.values(issueKindsByKey).flat());
  setFilterOptions("utterance", columns.utterance);
  setFilterOptions("sex", columns.sex);
  refreshList();
}

/** Offer the distinct `values` in the filter `id`, and retain its selection if still valid. */
function setFilterOptions(id, values) {
  const select = getElement(id);
  const selectedValue = select.value;
  const distinctValues = [...new Set(values)].filter(Boolean).sort();
  select.replaceChildren(select.firstElementChild, ...createOptions(distinctValues));
  select.value = values.includes(selectedValue) ? selectedValue : "";
}

/** Update the list from `progress`, a `ReviewProgress` of decisions.py. */
export function setProgress(progress) {
  actionsByKey = progress.actions_by_key;
  resolvedKeys = new Set(progress.resolved_keys);
  refreshList();
}

function getSearchText(row) {
  row.searchText ??= [row.name, row.file, row.speaker, row.top_issue, row.diagnosis]
    .join(" ")
    .toLowerCase();
  return row.searchText;
}

/**
 * Create a predicate for the current search terms and all filters except the scope.
 * @returns {(row: RecordingRow) => boolean}
 */
export function createFilterPredicate() {
  const searchTerms = getElement("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = getElement("kind").value;
  const utterance = getElement("utterance").value;
  const sex = getElement("sex").value;
  return (row) =>
    (!kind || row.issueKinds.includes(kind)) &&
    (!utterance || row.utterance === utterance) &&
    (!sex || row.sex === sex) &&
    searchTerms.every((term) => getSearchText(row).includes(term));
}

/** Return the rows that match the search, the filters and the scope. A search ignores the scope. */
function filterRows() {
  const query = getElement("search").value.trim().toLowerCase();
  const scope = query ? "all" : getElement("scope").value;
  const matchesFilters = createFilterPredicate();
  // The current recording remains in the list after it is resolved.
  const isInScope = (row) =>
    PREDICATE_BY_SCOPE[scope](row) || (scope === "pending" && row.key === currentKey);
  const rows = allRows.filter((row) => matchesFilters(row) && isInScope(row));
  if (query) {
    // Sort prefix matches first, so that a session id ranks above the ids that contain it.
    const isPrefixMatch = (row) => row.name.toLowerCase().startsWith(query);
    rows.sort((a, b) => isPrefixMatch(b) - isPrefixMatch(a));
  }
  return rows;
}

/** Filter and render the rows again, and preserve the scroll position. */
function refreshList() {
  filteredRows = filterRows();
  const renderedCount = listElement.children.length;
  const scrollTop = listElement.scrollTop;
  renderCounts();
  listElement.replaceChildren();
  renderRowsUpTo(Math.max(renderedCount, RENDER_BATCH_SIZE));
  listElement.scrollTop = scrollTop;
}

/** Render the progress bar and the number of rows. */
function renderCounts() {
  const reviewableRows = allRows.filter(isReviewable);
  const pendingCount = reviewableRows.filter(isPending).length;
  const resolvedCount = reviewableRows.length - pendingCount;
  const progressBar = getElement("progress-bar");
  if (reviewableRows.length) {
    progressBar.max = reviewableRows.length;
    progressBar.value = resolvedCount;
    getElement("progress").textContent = `${resolvedCount} done, ${pendingCount} left`;
  } else {
    progressBar.max = 1;
    progressBar.value = 1;
    getElement("progress").textContent = "Nothing to review";
  }
  const filteredCount = filteredRows.length.toLocaleString("en");
  const totalCount = allRows.length.toLocaleString("en");
  getElement("count").textContent = `${filteredCount} of ${totalCount} recordings`;
}

/** Append list items until the first `rowCount` filtered rows are rendered. */
function renderRowsUpTo(rowCount) {
  const newRows = filteredRows.slice(listElement.children.length, rowCount);
  listElement.append(...newRows.map(createListItem));
}

function createListItem(row) {
  let actionLabel = null;
  if (row.key in actionsByKey) {
    const lastAction = actionsByKey[row.key].at(-1).replace("_", " ");
    actionLabel = createElement("i", {}, isResolved(row) ? `✓ ${lastAction}` : lastAction);
  }
  return createElement(
    "li",
    {
      className: isResolved(row) ? "resolved" : "",
      ariaCurrent: row.key === currentKey,
      onclick: () => onOpen(row.key),
    },
    createElement("b", {}, actionLabel, row.name),
    createElement(
      "span",
      { className: "muted", title: row.top_issue ?? "" },
      row.top_issue ?? "No issues",
    ),
  );
}

/** Make `key` the current recording, and highlight it and scroll to it if it is in the list. */
export function setCurrentKey(key) {
  currentKey = key;
  listElement.querySelector("[aria-current=true]")?.setAttribute("aria-current", false);
  const index = filteredRows.findIndex((row) => row.key === key);
  if (index < 0) return;
  navigationKey = key;
  // A point of the overview can be thousands of rows ahead, which would be slow to render.
  if (index > listElement.children.length + MAX_SCROLL_ROW_COUNT) return;
  renderRowsUpTo(index + RENDER_BATCH_SIZE);
  const item = listElement.children[index];
  item.setAttribute("aria-current", true);
  item.scrollIntoView({ block: "nearest" });
}

/**
 * Find the next listed recording in `direction` that satisfies `predicate`.
 * @param {-1 | 1} direction
 * @param {(row: RecordingRow) => boolean} predicate
 * @returns {string | undefined} Its key.
 */
export function findNextKey(direction, predicate = () => true) {
  const index = filteredRows.findIndex((row) => row.key === navigationKey);
  if (direction > 0) return filteredRows.slice(index + 1).find(predicate)?.key;
  return filteredRows.slice(0, Math.max(index, 0)).findLast(predicate)?.key;
}

/** Return the key of the first listed recording that satisfies `predicate`, if there is one. */
export function findFirstKey(predicate = () => true) {
  return filteredRows.find(predicate)?.key;
}

/** Return the key of the next pending recording, wrapping around at the end of the list. */
export function findNextPendingKey() {
  return findNextKey(1, isPending) ?? findFirstKey(isPending);
}
