/** @file The overview: a scatter plot of any two measures of the curated table. */

import { fetchJson } from "api";
import { computeLinearTicks, createOptions, getElement, resetCanvas } from "dom";
import * as queue from "queue";

const MARGIN = { left: 64, right: 16, top: 14, bottom: 44 };
const AXIS_PADDING = 0.02; // at each end, as a fraction of the axis length
const LINEAR_TICK_COUNT = 8;
const MIN_TICK_EXPONENT = -12;
const MAX_TICK_EXPONENT = 11;
const CLICK_RADIUS = 14;
const POINT_RADIUS = 2.8;
const HIGHLIGHT_RADIUS = 7;
const DEFAULT_MEASURE_BY_AXIS = { x: "f0_median_hz", y: "hnr_db" };
const COLORS = {
  grid: "#e6eaee",
  text: "#57606a",
  resolved: "#00785a",
  queued: "#e69f00d0",
  normal: "#0072b260",
  highlight: "#d1242f",
};
const viewport = getElement("scatter");

let titlesByMeasure = {};
let requestsByMeasure = {}; // promises of the values by recording key
let points = [];
let currentKey = null;

/**
 * Register the plot's event listeners.
 * @param {(key: string) => void} onOpen - Receives the key of a clicked point.
 */
export function initializePlot(onOpen) {
  getElement("x").addEventListener("input", drawPlot);
  getElement("y").addEventListener("input", drawPlot);
  viewport.addEventListener("click", (event) => {
    const point = findNearestPoint(event.offsetX, event.offsetY);
    if (point) onOpen(point.row.key);
  });
  new ResizeObserver(drawPlot).observe(viewport);
}

/** Return the point nearest to `x` and `y`, or null if none is within CLICK_RADIUS. */
function findNearestPoint(x, y) {
  let nearestPoint = null;
  let minDistance = CLICK_RADIUS;
  for (const point of points) {
    const distance = Math.hypot(point.x - x, point.y - y);
    if (distance < minDistance) {
      nearestPoint = point;
      minDistance = distance;
    }
  }
  return nearestPoint;
}

/**
 * Offer new measures for both axes, and discard the cached values.
 * @param {Record<string, string>} titles - By column name.
 */
export function setMeasures(titles) {
  titlesByMeasure = titles;
  requestsByMeasure = {};
  for (const [id, defaultMeasure] of Object.entries(DEFAULT_MEASURE_BY_AXIS)) {
    const select = getElement(id);
    const selectedMeasure = select.value || defaultMeasure;
    select.replaceChildren(...createOptions(Object.keys(titles), (name) => titles[name]));
    select.value = selectedMeasure;
  }
}

/** Highlight the point of the recording `key`. */
export function setCurrentKey(key) {
  currentKey = key;
  drawPlot();
}

/**
 * Find the next point to the left or right of the current one.
 * @param {-1 | 1} direction
 * @returns {string | undefined} Its recording's key.
 */
export function findNextKey(direction) {
  const sortedPoints = points.toSorted((a, b) => direction * (a.x - b.x || a.y - b.y));
  const index = sortedPoints.findIndex((point) => point.row.key === currentKey);
  return sortedPoints[index + 1]?.row.key;
}

function fetchMeasure(name) {
  requestsByMeasure[name] ??= fetchJson(`measures/${name}`);
  return requestsByMeasure[name];
}

/** Draw the selected measures of the recordings that match the filters, unless hidden. */
export async function drawPlot() {
  if (!viewport.clientWidth) return;
  const xMeasure = getElement("x").value;
  const yMeasure = getElement("y").value;
  const [xByKey, yByKey] = await Promise.all([fetchMeasure(xMeasure), fetchMeasure(yMeasure)]);
  const isStale = xMeasure !== getElement("x").value || yMeasure !== getElement("y").value;
  if (isStale) return;

  const matchesFilters = queue.createFilterPredicate();
  const rows = queue
    .getAllRows()
    .filter((row) => row.key in xByKey && row.key in yByKey && matchesFilters(row));
  const xValues = rows.map((row) => xByKey[row.key]);
  const yValues = rows.map((row) => yByKey[row.key]);
  const canvas = resetCanvas(viewport.firstElementChild);
  const xAxis = createAxis(xValues, MARGIN.left, canvas.width - MARGIN.right);
  const yAxis = createAxis(yValues, canvas.height - MARGIN.bottom, MARGIN.top);
  points = rows.map((row, index) => ({
    row,
    x: xAxis.toPixel(xValues[index]),
    y: yAxis.toPixel(yValues[index]),
  }));
  points.reverse(); // the recordings with the highest priority are drawn on top
  drawAxes(canvas, xAxis, yAxis, titlesByMeasure[xMeasure], titlesByMeasure[yMeasure]);
  drawPoints(canvas.context);
}

/** Draw the grid, the tick labels and the axis titles. */
function drawAxes({ context, width, height }, xAxis, yAxis, xTitle, yTitle) {
  const bottom = height - MARGIN.bottom;
  context.fillStyle = COLORS.grid;
  for (const tick of xAxis.ticks) {
    context.fillRect(xAxis.toPixel(tick), MARGIN.top, 1, bottom - MARGIN.top);
  }
  for (const tick of yAxis.ticks) {
    context.fillRect(MARGIN.left, yAxis.toPixel(tick), width - MARGIN.left - MARGIN.right, 1);
  }

  context.fillStyle = COLORS.text;
  context.textAlign = "center";
  context.textBaseline = "middle";
  for (const tick of xAxis.ticks) {
    context.fillText(tick, xAxis.toPixel(tick), bottom + 12);
  }
  for (const tick of yAxis.ticks) {
    context.fillText(tick, MARGIN.left - 22, yAxis.toPixel(tick));
  }
  context.fillText(xTitle, (MARGIN.left + width) / 2, height - 12);
  context.rotate(-Math.PI / 2);
  context.fillText(yTitle, -bottom / 2, 12);
  context.rotate(Math.PI / 2);
}

function drawPoints(context) {
  for (const point of points) {
    context.fillStyle = getPointColor(point.row);
    traceCircle(context, point, POINT_RADIUS);
    context.fill();
  }
  const currentPoint = points.find((point) => point.row.key === currentKey);
  if (currentPoint) {
    context.strokeStyle = COLORS.highlight;
    context.lineWidth = 2;
    traceCircle(context, currentPoint, HIGHLIGHT_RADIUS);
    context.stroke();
  }
}

function getPointColor(row) {
  if (queue.isResolved(row)) return COLORS.resolved;
  return row.top_issue ? COLORS.queued : COLORS.normal;
}

function traceCircle(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

/**
 * Create an axis that maps the range of `values` from `startPixel` to `endPixel`. It is
 * logarithmic if all values are positive and most are below 1/8 of the maximum, as with jitter.
 * @returns {{toPixel: (value: number) => number, ticks: number[]}}
 */
function createAxis(values, startPixel, endPixel) {
  const [min, max] = computeRange(values);
  const smallValueCount = values.filter((value) => value < max / 8).length;
  const isLogarithmic = min > 0 && smallValueCount > values.length / 2;
  const transform = isLogarithmic ? Math.log10 : Number;

  function toPixel(value) {
    const fraction = (transform(value) - transform(min)) / (transform(max) - transform(min));
    const paddedFraction = AXIS_PADDING + (1 - 2 * AXIS_PADDING) * fraction;
    return startPixel + (endPixel - startPixel) * paddedFraction;
  }
  if (isLogarithmic) return { toPixel, ticks: computeLogarithmicTicks(min, max) };
  return { toPixel, ticks: computeLinearTicks(min, max, LINEAR_TICK_COUNT) };
}

/** Return the minimum and maximum of `values`, widened if necessary to a non-empty interval. */
function computeRange(values) {
  if (!values.length) return [0, 1];
  const min = values.reduce((a, b) => Math.min(a, b));
  const max = values.reduce((a, b) => Math.max(a, b));
  return max > min ? [min, max] : [min - 1, min + 1];
}

/** Return the values from `min` to `max` that are 1 or 3 times a power of 10. */
function computeLogarithmicTicks(min, max) {
  const ticks = [];
  for (let exponent = MIN_TICK_EXPONENT; exponent <= MAX_TICK_EXPONENT; exponent++) {
    ticks.push(Number(`1e${exponent}`), Number(`3e${exponent}`));
  }
  return ticks.filter((tick) => tick >= min && tick <= max);
}
