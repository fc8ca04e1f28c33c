/** @file Renders the metadata, issues, measures and corrections of the current recording. */

import { clamp, createElement, createKeyLabel, formatNumber, getElement } from "dom";
import * as queue from "queue";

// The extent of the limits on a gauge. It must match the gradient of .gauge in style.css.
const GAUGE_START_PERCENT = 15;
const GAUGE_SPAN_PERCENT = 70;
const MAX_LINEAR_LIMIT_RATIO = 4; // a gauge with a higher upper / lower is logarithmic
const MIN_LOG_ARGUMENT = 1e-9;

/**
 * Render everything about `recording` except its signals and the decision buttons.
 * @param {import("main").LoadedRecording} recording
 * @param {object} options
 * @param {(key: string) => void} options.onOpen - Opens another recording of the session.
 * @param {(correction: object) => void} options.onRemoveCorrection
 * @param {number} options.maxDuration - The server truncates audio to this many seconds.
 */
export function renderRecording(recording, { onOpen, onRemoveCorrection, maxDuration }) {
  const { row, details, egg } = recording;
  getElement("name").textContent = row.name;
  renderStatus(row, details);
  getElement("metadata").textContent = formatMetadata(row, details);
  renderIssues(collectIssues(recording, maxDuration), "No issues were found in this recording.");
  renderSessionButtons(row, onOpen);
  getElement("play-egg").disabled = !egg;
  getElement("reference-group").textContent = `Against ${details.reference_group}`;
  getElement("values").replaceChildren(...details.values.map(createMeasureElement));
  getElement("flags").textContent = details.flags ? `Flags: ${details.flags}` : "";
  renderCorrections(details.corrections, onRemoveCorrection);
  getElement("file").lastElementChild.textContent = details.file;
}

function renderStatus(row, details) {
  let status = "";
  if (details.excluded) {
    status = "excluded";
  } else if (queue.isResolved(row)) {
    status = "done";
  }
  const tag = getElement("status");
  tag.hidden = !status;
  tag.textContent = status;
  tag.className = details.excluded ? "tag warning" : "tag resolved";
}

function formatMetadata(row, details) {
  const items = [];
  if (details.utterance !== row.utterance) items.push(`now ${details.utterance}`);
  if (details.sex) items.push(details.sex);
  if (details.age !== null) items.push(`${details.age} years`);
  if (row.speaker !== null) items.push(`speaker ${row.speaker}`);
  for (const [label, value] of Object.entries(details.unblinded)) {
    items.push(`${label}: ${value}`);
  }
  return items.join(" · ");
}

/** Return the issues of the last run, and the notices that the first of them does not repeat. */
function collectIssues({ details, voice }, maxDuration) {
  const topIssue = details.issues[0];
  const issues = [];
  if (details.exclusion_reason && !topIssue?.startsWith("Excluded: by you")) {
    issues.push(`It will be ${details.exclusion_reason}`);
  }
  issues.push(...details.issues.filter(Boolean));
  const error = details.measurement_error;
  if (error && !topIssue?.includes(error.split(": ").at(-1))) {
    issues.push(`Cannot be measured: ${error}`);
  }
  if (!details.available_actions.length) {
    issues.push(
      "Cannot be corrected without a session and an utterance. " +
        "Fix its file name or its row in the source's metadata.",
    );
  }
  if (voice && voice.endTime - voice.startTime >= maxDuration) {
    issues.push(`Only the first ${maxDuration / 60} minutes are drawn and played.`);
  }
  return issues;
}

/** Render the list of `issues`, or `placeholder` if it is empty. */
export function renderIssues(issues, placeholder) {
  const list = getElement("issues");
  const texts = issues.length ? issues : [placeholder];
  list.className = issues.length ? "" : "empty";
  list.replaceChildren(...texts.map((text) => createElement("li", {}, text)));
}

/** Render a button for each recording in the session of `currentRow`. */
function renderSessionButtons(currentRow, onOpen) {
  const keyLabels = [createKeyLabel(","), " ", createKeyLabel(".")];
  const caption = createElement("span", { className: "muted" }, "Session ", ...keyLabels);
  const buttons = queue.getSessionRows(currentRow).map((row) => {
    const properties = {
      className: queue.isPending(row) ? "pending" : "",
      ariaCurrent: row.key === currentRow.key,
      title: row.top_issue ?? "",
      onclick: () => onOpen(row.key),
    };
    return createElement("button", properties, row.utterance ?? "unknown");
  });
  getElement("session-recordings").replaceChildren(caption, ...buttons);
}

function renderCorrections(corrections, onRemove) {
  const items = corrections.map((correction) => createCorrectionItem(correction, onRemove));
  if (!items.length) items.push(createElement("li", { className: "muted" }, "None yet"));
  getElement("corrections").replaceChildren(...items);
}

function createCorrectionItem(correction, onRemove) {
  const description = createElement(
    "span",
    {},
    createElement("b", {}, `${correction.action.replace("_", " ")} ${correction.value}`),
    correction.applies_to_session && " (session)",
    createElement("div", { className: "muted" }, correction.reason),
  );
  const item = createElement("li", {}, description);
  if (correction.action !== "withdraw") {
    item.append(createElement("button", { onclick: () => onRemove(correction) }, "Remove"));
  }
  return item;
}

/**
 * Create the element for `measure`, a `MeasureValue` of details.py. If a correction has changed
 * the value, the value of the curated table is displayed struck through.
 */
function createMeasureElement(measure) {
  const { name, title, value, previous_value: previousValue } = measure;
  const { limits = [], healthy_range: healthyRange = [] } = measure;
  const valueElement = createElement("span");
  if (previousValue !== null && formatNumber(previousValue) !== formatNumber(value)) {
    valueElement.append(createElement("s", {}, formatNumber(previousValue)));
  }
  valueElement.append(createElement("b", {}, formatNumber(value)));
  const properties = { className: "value", id: `value-${name}` };
  const element = createElement("div", properties, title, valueElement);

  const [lower, upper] = limits;
  const hasLimits = lower != null && upper != null && upper > lower;
  if (!hasLimits) return element;
  if (value !== null && (value < lower || value > upper)) element.classList.add("out-of-range");
  let caption = `limits ${formatRange(limits)}`;
  if (healthyRange[0] != null) caption += `, healthy ${formatRange(healthyRange)}`;
  element.append(createGauge(value, limits, healthyRange), createElement("small", {}, caption));
  return element;
}

function formatRange(range) {
  const separator = range[0] < 0 ? " to " : "–";
  return range.map(formatNumber).join(separator);
}

/** Create a horizontal bar that displays `value` and `healthyRange` relative to the limits. */
function createGauge(value, [lower, upper], healthyRange) {
  const isLogarithmic = lower > 0 && upper / lower > MAX_LINEAR_LIMIT_RATIO;
  const transform = isLogarithmic ? (x) => Math.log(Math.max(x, MIN_LOG_ARGUMENT)) : Number;

  function toPercent(x) {
    const fraction = (transform(x) - transform(lower)) / (transform(upper) - transform(lower));
    return clamp(GAUGE_START_PERCENT + GAUGE_SPAN_PERCENT * fraction, 0, 100);
  }
  const gauge = createElement("div", { className: "gauge" });
  if (healthyRange[0] != null) {
    const band = createElement("div", { className: "healthy" });
    band.style.left = `${toPercent(healthyRange[0])}%`;
    band.style.right = `${100 - toPercent(healthyRange[1])}%`;
    gauge.append(band);
  }
  if (value !== null) {
    const marker = createElement("div", { className: "marker" });
    marker.style.left = `${toPercent(value)}%`;
    gauge.append(marker);
  }
  return gauge;
}
