/**
 * @file The signal view: zoom, cursor, selection and playback of the current recording.
 * All times are in seconds of the recording's file.
 */

import { clamp, getElement } from "dom";
import { drawLanes } from "lanes";
import { startPlayback, stopPlayback } from "player";

const MIN_VISIBLE_DURATION = 0.005;
const NARROWBAND_WINDOW_DURATION = 0.03;
const WIDEBAND_WINDOW_DURATION = 0.006;
const CURSOR_STEPS_PER_VIEW = 40;
const viewport = getElement("signal");

let recording = null;
let visibleRange = [0, 1];
let cursorTime = 0;
let anchorTime = null; // the selection extends from here to cursorTime
let playbackTime = null;
let isWideband = false;

/** Return the start and end time of the loaded audio. */
function getAudioRange() {
  return recording?.voice ? [recording.voice.startTime, recording.voice.endTime] : [0, 1];
}

function getVisibleDuration() {
  return visibleRange[1] - visibleRange[0];
}

/** Return the time under the pointer of the mouse `event`. */
function getPointerTime(event) {
  const offsetX = event.clientX - viewport.getBoundingClientRect().left;
  return visibleRange[0] + (offsetX / viewport.clientWidth) * getVisibleDuration();
}

/** Return the start and end time of the selection, or null if nothing is selected. */
export function getSelection() {
  if (anchorTime === null || anchorTime === cursorTime) return null;
  return [Math.min(anchorTime, cursorTime), Math.max(anchorTime, cursorTime)];
}

/**
 * Stop playback and display `loadedRecording`.
 * @param {import("main").LoadedRecording} loadedRecording
 * @param {{preserveView?: boolean}} options - Whether to retain the zoom, cursor and selection.
 */
export function setRecording(loadedRecording, { preserveView = false } = {}) {
  stopPlayback();
  recording = loadedRecording;
  playbackTime = null;
  if (!preserveView) {
    const audioRange = getAudioRange();
    const [startTime, endTime] = recording.details.interval_s ?? audioRange;
    const margin = (endTime - startTime) / 4;
    visibleRange = [startTime - margin, endTime + margin].map((time) => clamp(time, ...audioRange));
    cursorTime = startTime;
    anchorTime = null;
  }
  if (!(getVisibleDuration() > 0)) visibleRange = getAudioRange();
  drawView();
}

/** Remove the selection, and leave the cursor where it is. */
export function clearSelection() {
  anchorTime = null;
  updateMarkers();
}

function drawView() {
  if (viewport.clientWidth) {
    const windowDuration = isWideband ? WIDEBAND_WINDOW_DURATION : NARROWBAND_WINDOW_DURATION;
    drawLanes(viewport.firstElementChild, recording ?? {}, visibleRange, windowDuration);
  }
  updateMarkers();
}

/** Update the cursor line, the selection overlay and the time display. */
function updateMarkers() {
  const toPercent = (time) => (100 * (time - visibleRange[0])) / getVisibleDuration();
  const markerTime = playbackTime ?? cursorTime;
  getElement("cursor").style.left = `${toPercent(markerTime)}%`;

  const selection = getSelection();
  const overlay = getElement("selection");
  overlay.hidden = !selection;
  if (selection) {
    overlay.style.left = `${toPercent(selection[0])}%`;
    overlay.style.right = `${100 - toPercent(selection[1])}%`;
  }
  const formattedTimes = (selection ?? [markerTime]).map((time) => time.toFixed(3));
  getElement("times").value = `${formattedTimes.join(" to ")} s`;
}

/** Display the range from `startTime` to `endTime`, shifted and limited to fit the audio. */
function setVisibleRange(startTime, endTime) {
  const [audioStart, audioEnd] = getAudioRange();
  const duration = clamp(endTime - startTime, MIN_VISIBLE_DURATION, audioEnd - audioStart);
  const visibleStart = clamp(startTime, audioStart, audioEnd - duration);
  visibleRange = [visibleStart, visibleStart + duration];
  drawView();
}

function panView(offset) {
  setVisibleRange(visibleRange[0] + offset, visibleRange[1] + offset);
}

/** Multiply the visible duration by `factor`, with `centerTime` fixed on the screen. */
function zoomView(factor, centerTime = cursorTime) {
  const fixedTime = clamp(centerTime, ...visibleRange);
  setVisibleRange(...visibleRange.map((time) => fixedTime + (time - fixedTime) * factor));
}

function zoomToSelection() {
  const selection = getSelection();
  if (selection) setVisibleRange(...selection);
}

/** Move the cursor to `time` and scroll it into view. */
function moveCursor(time, extendSelection) {
  if (extendSelection) {
    anchorTime ??= cursorTime;
  } else {
    anchorTime = null;
  }
  cursorTime = clamp(time, ...getAudioRange());
  const overshoot = cursorTime - clamp(cursorTime, ...visibleRange);
  if (overshoot) panView(overshoot);
  updateMarkers();
}

/**
 * Move the cursor by one step.
 * @param {-1 | 1} direction
 * @param {boolean} extendSelection
 */
export function stepCursor(direction, extendSelection) {
  const offset = (direction * getVisibleDuration()) / CURSOR_STEPS_PER_VIEW;
  moveCursor(cursorTime + offset, extendSelection);
}

/**
 * Move one boundary of the selection to the playback position, or else to the cursor.
 * Without a selection, the opposite boundary is that of the audio.
 * @param {"start" | "end"} boundary
 */
function setSelectionBoundary(boundary) {
  const [startTime, endTime] = getSelection() ?? getAudioRange();
  cursorTime = clamp(playbackTime ?? cursorTime, ...getAudioRange());
  anchorTime = boundary === "start" ? endTime : startTime;
  updateMarkers();
}

/**
 * Play the selection, or else the measured interval, or else all loaded audio.
 * @param {"voice" | "egg"} channel
 */
export function playChannel(channel) {
  const clip = recording?.[channel];
  if (!clip) return;
  const [startTime, endTime] = getSelection() ?? recording.details.interval_s ?? getAudioRange();
  startPlayback(clip, startTime, endTime, (time) => {
    playbackTime = time;
    updateMarkers();
  });
}

function togglePlayback(channel) {
  const wasPlaying = stopPlayback();
  if (!wasPlaying) playChannel(channel);
}

function toggleBandwidth() {
  isWideband = !isWideband;
  drawView();
}

/** The view's commands by name. Each receives the keyboard or click event. */
export const COMMANDS = {
  playVoice: () => togglePlayback("voice"),
  playEgg: () => togglePlayback("egg"),
  zoomIn: () => zoomView(0.5),
  zoomOut: () => zoomView(2),
  zoomToSelection,
  resetZoom: () => setVisibleRange(...getAudioRange()),
  moveToStart: (event) => moveCursor(getAudioRange()[0], event.shiftKey),
  moveToEnd: (event) => moveCursor(getAudioRange()[1], event.shiftKey),
  setSelectionStart: () => setSelectionBoundary("start"),
  setSelectionEnd: () => setSelectionBoundary("end"),
  clearSelection,
  toggleBandwidth,
};

function handlePointerDown(event) {
  viewport.setPointerCapture(event.pointerId);
  moveCursor(getPointerTime(event), event.shiftKey);
}

function handlePointerMove(event) {
  if (viewport.hasPointerCapture(event.pointerId)) {
    moveCursor(clamp(getPointerTime(event), ...visibleRange), true);
  }
}

/** Pan on horizontal scrolling, and zoom on vertical scrolling. */
function handleWheel(event) {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    panView((event.deltaX / viewport.clientWidth) * getVisibleDuration());
  } else {
    zoomView(event.deltaY > 0 ? 1.25 : 0.8, getPointerTime(event));
  }
}

viewport.addEventListener("pointerdown", handlePointerDown);
viewport.addEventListener("pointermove", handlePointerMove);
viewport.addEventListener("wheel", handleWheel, { passive: false });
new ResizeObserver(drawView).observe(viewport);
