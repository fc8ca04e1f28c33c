/** @file The keyboard shortcuts and the help dialog that lists them. */

import { DECISION_TYPES } from "decisions";
import { createElement, createKeyLabel, getElement } from "dom";

/**
 * @typedef {object} Shortcut
 * @property {string} key - `KeyboardEvent.key`, in lowercase if it is a single character.
 * @property {string} command - A key of COMMANDS in main.js.
 * @property {string} [help] - Without it, the help dialog omits the shortcut.
 * @property {string} [label] - Replaces `key` in the help dialog.
 */

/** @type {Shortcut[]} */
const SHORTCUTS = [
  { key: "ArrowDown", label: "↓", command: "openNext", help: "Next recording" },
  { key: "ArrowUp", label: "↑", command: "openPrevious", help: "Previous recording" },
  { key: "n", command: "openNextPending", help: "Next pending recording" },
  { key: "/", command: "focusSearch", help: "Search; Enter opens the first match" },
  { key: ",", command: "openPreviousInSession", help: "Previous recording of the session" },
  { key: ".", command: "openNextInSession", help: "Next recording of the session" },
  { key: " ", label: "Space", command: "playVoice", help: "Play the selection or all, or stop" },
  { key: "e", command: "playEgg", help: "Play the EGG" },
  { key: "ArrowLeft", label: "←", command: "moveLeft", help: "Cursor left; Shift selects" },
  { key: "ArrowRight", label: "→", command: "moveRight", help: "Cursor right; Shift selects" },
  { key: "Home", command: "moveToStart", help: "Cursor to the start; Shift selects" },
  { key: "End", command: "moveToEnd", help: "Cursor to the end; Shift selects" },
  { key: "[", command: "setSelectionStart", help: "Start the selection, also while playing" },
  { key: "]", command: "setSelectionEnd", help: "End the selection" },
  { key: "+", command: "zoomIn", help: "Zoom in (or use the mouse wheel)" },
  { key: "=", command: "zoomIn" },
  { key: "-", command: "zoomOut", help: "Zoom out" },
  { key: "s", command: "zoomToSelection", help: "Zoom to the selection" },
  { key: "a", command: "resetZoom", help: "Show the whole recording" },
  { key: "Escape", label: "Esc", command: "clearSelection", help: "Clear the selection" },
  { key: "b", command: "toggleBandwidth", help: "Narrowband or wideband spectrogram" },
  { key: "z", command: "undoLastDecision", help: "Undo this tab's last decision" },
  {
    key: "Backspace",
    command: "removeLastCorrection",
    help: "Remove this recording's last decision",
  },
  { key: "o", command: "toggleOverview", help: "Overview; there ← and → select a point" },
  { key: "?", command: "showHelp", help: "Show the keyboard shortcuts" },
];

/**
 * Look up the shortcut that the keydown `event` triggers.
 * @returns {{decisionName?: string, commandName?: string}} Neither, if the browser should handle
 *   the event.
 */
export function findShortcut(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (isBrowserShortcut(event, key)) return {};
  const decisionNames = Object.keys(DECISION_TYPES);
  return {
    decisionName: decisionNames.find((name) => DECISION_TYPES[name].shortcut === key),
    commandName: SHORTCUTS.find((shortcut) => shortcut.key === key)?.command,
  };
}

function isBrowserShortcut(event, key) {
  // AltGr, which types brackets on many keyboard layouts, is reported as Ctrl+Alt.
  const hasCommandModifier = event.metaKey || (event.ctrlKey && !event.altKey);
  if (hasCommandModifier && key !== "z") return true;
  if (event.altKey && key.length > 1) return true;
  return key === " " && event.target.matches("input, summary");
}

/** Fill the help dialog with the shortcuts of all decisions and commands. */
export function renderHelp() {
  const decisionShortcuts = Object.values(DECISION_TYPES).map((decisionType) => ({
    key: decisionType.shortcut,
    help: decisionType.getTitle(),
  }));
  const list = getElement("help").querySelector("dl");
  for (const { key, label, help } of [...decisionShortcuts, ...SHORTCUTS]) {
    if (!help) continue;
    const keyName = key.length === 1 ? key.toUpperCase() : key;
    list.append(
      createElement("dt", {}, createKeyLabel(label ?? keyName)),
      createElement("dd", {}, help),
    );
  }
}
