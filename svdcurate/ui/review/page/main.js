/** @file Entry point of the review page: loads recordings, saves decisions and runs commands. */

import { fetchAudio, fetchJson, postDecision } from "api";
import { DECISION_TYPES, renderDecisionButtons } from "decisions";
import { openDecisionDialog } from "dialog";
import { getElement } from "dom";
import * as overview from "overview";
import { renderIssues, renderRecording } from "panel";
import * as queue from "queue";
import { findShortcut, renderHelp } from "shortcuts";
import * as signal from "signal";

/**
 * @typedef {object} LoadedRecording
 * @property {import("queue").RecordingRow} row
 * @property {object} details - A `RecordingDetails` of details.py.
 * @property {import("api").AudioClip | null} voice
 * @property {import("api").AudioClip | null} egg
 */

const POLL_INTERVAL_MS = 2000; // for changes from another tab or from a text editor
const HTTP_NOT_FOUND = 404;
const HTTP_GONE = 410;
// One stack per tab, which sessionStorage preserves across reloads.
const undoStack = JSON.parse(sessionStorage.undoStack ?? "[]");

let listing;
let correctionsVersion;
/** @type {LoadedRecording | null} */
let currentRecording = null;
let requestedKey = null; // differs from the key of currentRecording while loading
let loadCount = 0; // identifies the most recent call of loadRecording
let prefetched = null;
let pendingOperation = Promise.resolve();

function showMessage(message) {
  getElement("message").textContent = message;
}

/** Display `message` in the error banner, or hide the banner if `message` is empty. */
function setErrorMessage(message) {
  const banner = getElement("error");
  banner.hidden = !message;
  banner.textContent = message;
}

function reportError(error) {
  setErrorMessage(error.message);
}

/**
 * Report any error of the promise `operation`, and defer decision shortcuts until it settles,
 * so that they apply to the displayed recording.
 */
function trackOperation(operation) {
  pendingOperation = operation.catch(reportError);
}

/**
 * Update the list from the server.
 * @returns {Promise<boolean>} Whether corrections.csv or the curated table has changed.
 */
async function synchronizeState() {
  const progress = await fetchJson("decisions");
  const hasNewSnapshot = progress.snapshot_version !== listing.snapshot_version;
  setErrorMessage("");
  if (hasNewSnapshot) {
    await loadListing();
  } else if (progress.corrections_version === correctionsVersion) {
    return false;
  }
  correctionsVersion = progress.corrections_version;
  queue.setProgress(progress);
  return true;
}

async function loadListing() {
  listing = await fetchJson("recordings");
  document.title = `Review ${listing.title}`;
  getElement("title").textContent = listing.title;
  getElement("synthetic").hidden = !listing.synthetic;
  getElement("blind").textContent = listing.blind ? "Blind to the diagnosis" : "Not blind";
  getElement("blind").classList.toggle("warning", !listing.blind);
  queue.setListing(listing);
  overview.setMeasures(listing.measures);
}

/** Fetch the details and both signals of the recording `key` concurrently. */
async function fetchRecording(key) {
  const [details, voice, egg] = await Promise.all([
    fetchJson(`recordings/${key}`),
    fetchAudio(key),
    fetchAudio(key, { egg: true }),
  ]);
  return { details, voice, egg };
}

/** Return a cache key for the recording `key` that changes with any decision in its session. */
function getCacheKey(key) {
  const sessionActions = queue.getSessionRows(queue.getRow(key)).map(queue.getActions);
  return [key, ...sessionActions].join("|");
}

/** Start fetching the next pending recording while the curator listens to the current one. */
function prefetchNextRecording() {
  const key = queue.findNextKey(1, queue.isPending);
  prefetched = null;
  if (key) {
    prefetched = { cacheKey: getCacheKey(key), request: fetchRecording(key).catch(() => null) };
  }
}

/** Return the prefetched data of the recording `key` if it is still valid, or else fetch it. */
async function getRecordingData(key) {
  if (prefetched?.cacheKey === getCacheKey(key)) {
    const data = await prefetched.request;
    if (data) return data;
  }
  return fetchRecording(key);
}

/** Load and display the recording `key`, if it exists and no later call supersedes this one. */
async function loadRecording(key, options = {}) {
  const { autoplay = getElement("autoplay").checked, preserveView = false } = options;
  if (!queue.getRow(key)) return;
  loadCount += 1;
  const loadId = loadCount;
  requestedKey = key;
  queue.setCurrentKey(key);
  const { details, voice, egg } = await getRecordingData(key);
  if (loadId !== loadCount) return;

  if (details.interval_s) {
    // An interval without an end extends to the end of the audio.
    details.interval_s[1] ??= voice?.endTime ?? details.interval_s[0] + 1;
  }
  currentRecording = { row: queue.getRow(key), details, voice, egg };
  history.replaceState(null, "", `#${key}`);
  renderRecording(currentRecording, {
    onOpen: openRecording,
    onRemoveCorrection: removeCorrection,
    maxDuration: listing.max_duration_s,
  });
  renderDecisionButtons(details, promptForDecision);
  signal.setRecording(currentRecording, { preserveView });
  overview.setCurrentKey(key);
  document.body.dataset.recording = currentRecording.row.name;
  if (autoplay) signal.playChannel("voice");
  prefetchNextRecording();
}

function openRecording(key, options) {
  trackOperation(loadRecording(key, options));
}

function reloadRecording() {
  return loadRecording(requestedKey, { autoplay: false, preserveView: true });
}

/** Open the previous (-1) or next (1) recording of the current session, wrapping around. */
function openAdjacentInSession(direction) {
  if (!requestedKey) return;
  const rows = queue.getSessionRows(queue.getRow(requestedKey));
  const index = rows.findIndex((row) => row.key === requestedKey);
  openRecording(rows.at((index + direction) % rows.length).key);
}

/** Post the request `body` for the recording `key`, and push its inverse onto the undo stack. */
async function saveDecision(key, body, description) {
  const undoBody = await postDecision(key, body);
  undoStack.push({ key, body: undoBody, description });
  showMessage(`Saved: ${description}. The next \`svdcurate repro\` applies it.`);
}

/** Open the dialog of the decision type `name`, if it is available for the current recording. */
function promptForDecision(name) {
  if (!currentRecording?.details.available_actions.includes(name)) return;
  const { row, details } = currentRecording;
  if (row.key !== requestedKey) return;
  const decisionType = DECISION_TYPES[name];
  const description = `${decisionType.getTitle(details).toLowerCase()}, ${row.name}`;
  const context = { ...currentRecording, listing, selection: signal.getSelection() };
  openDecisionDialog(name, context, async (body, closeDialog) => {
    await saveDecision(row.key, body, description);
    closeDialog();
    if (name === "trim") signal.clearSelection();
    trackOperation(refreshAfterDecision(row.key, decisionType));
  });
}

/** Open the next pending recording if `decisionType` advances the queue, or else reload. */
async function refreshAfterDecision(key, decisionType) {
  await synchronizeState();
  if (decisionType.advancesQueue && requestedKey === key) {
    const nextKey = queue.findNextPendingKey();
    if (nextKey) return loadRecording(nextKey);
  }
  return reloadRecording();
}

/** Remove `correction`, a `CorrectionView` of details.py, from corrections.csv. */
function removeCorrection(correction) {
  const { row } = currentRecording;
  const description = `remove ${correction.action}, ${row.name}`;
  const saving = saveDecision(row.key, { remove_id: correction.id }, description);
  trackOperation(saving.then(synchronizeState).then(reloadRecording));
}

function removeLastCorrection() {
  const correction = currentRecording?.details.corrections.at(-1);
  if (correction) removeCorrection(correction);
}

function undoLastDecision() {
  if (undoStack.length) {
    trackOperation(undoDecision(undoStack.at(-1)));
  } else {
    showMessage("There is nothing to undo in this tab.");
  }
}

/** Post the top entry of the undo stack, and open its recording. */
async function undoDecision({ key, body, description }) {
  const initialLoadCount = loadCount;
  try {
    await postDecision(key, body);
    undoStack.pop();
    showMessage(`Undone: ${description}.`);
    await synchronizeState();
  } catch (error) {
    // After any other error, a retry can succeed.
    if (error.status === HTTP_GONE || error.status === HTTP_NOT_FOUND) undoStack.pop();
    showMessage(error.message);
    return;
  }
  const hasNavigated = loadCount !== initialLoadCount;
  if (hasNavigated) {
    await reloadRecording();
  } else {
    await loadRecording(key, { autoplay: false });
  }
}

function toggleOverview() {
  const showOverview = getElement("overview").hidden;
  getElement("overview").hidden = !showOverview;
  getElement("signal-view").hidden = showOverview;
  getElement("view-toggle").firstChild.textContent = showOverview ? "Recording " : "Overview ";
}

/** Move the cursor of the signal view, or open the adjacent point of the overview. */
function moveHorizontally(direction, event) {
  if (getElement("overview").hidden) {
    signal.stepCursor(direction, event.shiftKey);
  } else {
    openRecording(overview.findNextKey(direction));
  }
}

/** The commands that shortcuts.js and the `data-command` attributes refer to. */
const COMMANDS = {
  ...signal.COMMANDS,
  openNext: () => openRecording(queue.findNextKey(1)),
  openPrevious: () => openRecording(queue.findNextKey(-1)),
  openNextPending: () => openRecording(queue.findNextPendingKey()),
  openPreviousInSession: () => openAdjacentInSession(-1),
  openNextInSession: () => openAdjacentInSession(1),
  moveLeft: (event) => moveHorizontally(-1, event),
  moveRight: (event) => moveHorizontally(1, event),
  undoLastDecision,
  removeLastCorrection,
  toggleOverview,
  focusSearch: () => getElement("search").select(),
  showHelp: () => getElement("help").showModal(),
};
// These commands write to corrections.csv, so they wait for pendingOperation and ignore key repeat.
const WRITE_COMMAND_NAMES = ["undoLastDecision", "removeLastCorrection"];

function handleKeyDown(event) {
  if (document.querySelector("dialog[open]")) return;
  const { key, target } = event;
  if (target.matches("input[type=search], select")) {
    if (key === "Enter" && target.id === "search") openRecording(queue.findFirstKey());
    if (key === "Enter" || key === "Escape") target.blur();
    return;
  }
  const { decisionName, commandName } = findShortcut(event);
  if (!decisionName && !commandName) return;
  event.preventDefault();
  if (decisionName) {
    pendingOperation.then(() => {
      if (!getElement("dialog").open) promptForDecision(decisionName);
    });
  } else if (WRITE_COMMAND_NAMES.includes(commandName)) {
    if (!event.repeat) pendingOperation.then(COMMANDS[commandName]);
  } else {
    COMMANDS[commandName](event);
  }
}

/** Remove the focus from a control after a mouse click, so that it does not capture shortcuts. */
function blurClickedControl(event) {
  const isMouseClick = event.detail > 0;
  if (isMouseClick) event.target.closest("main button, header button, aside *")?.blur();
}

function registerEventListeners() {
  document.addEventListener("keydown", handleKeyDown);
  document.addEventListener("click", blurClickedControl);
  addEventListener("pagehide", () => {
    sessionStorage.undoStack = JSON.stringify(undoStack);
  });
  for (const button of document.querySelectorAll("[data-command]")) {
    button.addEventListener("click", COMMANDS[button.dataset.command]);
  }
  queue.initializeList({ onOpen: openRecording, onFilterChange: overview.drawPlot });
  overview.initializePlot((key) => openRecording(key, { autoplay: true }));
}

/** Apply changes from the server, and open the initial recording if none is displayed yet. */
async function pollServer() {
  const hasChanged = await synchronizeState();
  if (currentRecording) {
    if (hasChanged) await reloadRecording();
    return;
  }
  const linkedRow = queue.getRow(location.hash.slice(1));
  const key = linkedRow?.key ?? queue.findFirstKey(queue.isPending) ?? queue.findFirstKey();
  if (key) {
    await loadRecording(key, { autoplay: false });
  } else {
    renderIssues(
      [],
      "The queue is empty. Search, or select “All recordings”, to open a recording.",
    );
  }
}

async function main() {
  registerEventListeners();
  renderHelp();
  renderDecisionButtons(null);
  await loadListing();
  document.body.dataset.listed = "";
  while (true) {
    await pollServer().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

main().catch(reportError);
