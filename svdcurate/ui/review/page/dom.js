/** @file DOM, canvas and number helpers. Strings are always inserted as text, never as HTML. */

/** Return the element whose `id` attribute is `id`. */
export function getElement(id) {
  return document.getElementById(id);
}

/**
 * Create an element. Falsy children other than 0 are skipped, so a child can be conditional.
 * @param {string} tagName
 * @param {object} properties - DOM properties to assign.
 * @param {...(Node | string | number | false | null | undefined)} children
 */
export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

/** Create a `<kbd>` element that displays `keyName`. */
export function createKeyLabel(keyName) {
  return createElement("kbd", {}, keyName);
}

/** Create an `<option>` for each of `values`, with the label that `getLabel` returns for it. */
export function createOptions(values, getLabel = String) {
  return values.map((value) => new Option(getLabel(value), value));
}

/** Format `value` with three significant digits, or as an integer from an absolute value of 100. */
export function formatNumber(value) {
  if (value === null || value === undefined) return "–";
  const rounded = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
  return String(rounded).replace("-", "−");
}

/** Limit `value` to the interval from `min` to `max`. */
export function clamp(value, min, max) {
  return Math.min(Math.max(value, min), max);
}

/**
 * Clear `canvas` and resize its bitmap to the device's pixel density.
 * @returns {{context: CanvasRenderingContext2D, width: number, height: number}} In CSS pixels.
 */
export function resetCanvas(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return { context, width, height };
}

/** Return about `count` ticks from `min` to `max`, spaced by 1, 2 or 5 times a power of 10. */
export function computeLinearTicks(min, max, count) {
  const minStep = (max - min) / count;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep);
  const ticks = [];
  for (let multiple = Math.ceil(min / step); multiple * step <= max; multiple++) {
    ticks.push(Number((multiple * step).toPrecision(10)));
  }
  return ticks;
}
