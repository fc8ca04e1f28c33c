/** @file The decision types, each with its shortcut, preset reasons and input fields. */

import { createElement, createKeyLabel, getElement } from "dom";

/**
 * @typedef {import("main").LoadedRecording & {listing: object, selection: number[] | null}}
 *   DecisionContext
 */

/**
 * @typedef {object} DecisionType
 * @property {string} shortcut
 * @property {(details?: object) => string} getTitle
 * @property {(details: object) => string[]} getReasons - Presets for the column `reason`.
 * @property {(context: DecisionContext) => object[]} [getFields] - Each has a `name`, a `label`
 *   and a default `value`, and either `choices` or further properties of an `<input>`.
 * @property {(context: DecisionContext) => boolean} [isPrefilled] - Whether to skip the fields.
 * @property {(input: object, context: DecisionContext, fields: object[]) => object} [buildValues]
 *   Converts the entered text by field name to correction values by action. By default, the
 *   decision's name is the only action, with an empty value.
 * @property {string} [note]
 * @property {boolean} [advancesQueue] - Whether saving opens the next pending recording.
 * @property {boolean} [hideIfUnavailable] - Whether to hide the button instead of disabling it.
 */

/** @type {Record<string, DecisionType>} The keys are the server's `available_actions`. */
export const DECISION_TYPES = {
  fine: {
    shortcut: "f",
    advancesQueue: true,
    getTitle: (details) => (details?.stays_excluded ? "Stays out" : "Fine"),
    getReasons(details) {
      if (details.stays_excluded) return ["rightly excluded"];
      return ["sounds fine", "that is how this voice sounds", "the fault does not matter"];
    },
  },
  exclude: {
    shortcut: "x",
    advancesQueue: true,
    getTitle: () => "Exclude",
    getReasons: () => [
      "background noise",
      "clipped or distorted",
      "not the task that was asked",
      "cough or interruption",
      "an EGG, not a voice",
      "another person's voice",
      "damaged or unreadable",
    ],
  },
  keep: {
    shortcut: "k",
    hideIfUnavailable: true,
    getTitle: () => "Keep",
    getReasons: () => ["it is a usable voice"],
  },
  use: {
    shortcut: "c",
    hideIfUnavailable: true,
    getTitle: () => "Choose this file",
    getReasons: () => ["the better recording", "the other one is misfiled"],
  },
  swap: {
    shortcut: "w",
    getTitle: (details) => (details?.swapped ? "Swap back" : "Swap"),
    getReasons: () => ["the EGG file contains the voice"],
    buildValues: (_input, { details }) => (details.swapped ? { noswap: "" } : { swap: "" }),
  },
  utterance: {
    shortcut: "u",
    note:
      "If the session already has a recording of that utterance, exclude or relabel it too. " +
      "Otherwise this one is excluded.",
    getTitle: () => "Utterance",
    getReasons: () => ["another vowel", "speech and vowel mixed up", "another pitch"],
    getFields: ({ details, listing }) => [
      {
        name: "utterance",
        label: "Actual utterance",
        value: details.utterance,
        choices: listing.utterances,
      },
    ],
    buildValues: (input) => input,
  },
  trim: {
    shortcut: "t",
    getTitle: () => "Trim",
    getReasons: () => [
      "cough or throat clearing",
      "unsteady start or end",
      "another sound",
      "silence",
    ],
    getFields: getTrimFields,
    isPrefilled: ({ selection }) => selection !== null,
    buildValues: ({ start, end }) => ({ trim: `${start} to ${end}` }),
  },
  pitch_range: {
    shortcut: "p",
    getTitle: () => "Pitch range",
    getReasons: () => [
      "tracked an octave too high",
      "tracked an octave too low",
      "the voice lies outside the range",
    ],
    getFields: ({ details }) => [
      createNumberField("floor", "Floor (Hz)", getRoundedMeasure(details, "pitch_floor_hz")),
      createNumberField("ceiling", "Ceiling (Hz)", getRoundedMeasure(details, "pitch_ceiling_hz")),
    ],
    buildValues: ({ floor, ceiling }) => ({ pitch_range: `${floor} to ${ceiling}` }),
  },
  speaker: {
    shortcut: "d",
    getTitle: () => "Speaker",
    getReasons: () => [
      "the voice contradicts the table",
      "checked in the records",
      "a typing error",
    ],
    getFields: getSpeakerFields,
    buildValues: (input, _context, fields) => selectChangedValues(input, fields),
  },
};

function createNumberField(name, label, value) {
  return { name, label, value, type: "number", step: "any", min: 0 };
}

function getRoundedMeasure(details, name) {
  return Math.round(details.values.find((measure) => measure.name === name)?.value);
}

function getTrimFields({ details, selection, voice }) {
  const audioRange = [voice?.startTime ?? 0, voice?.endTime ?? 1];
  const [startTime, endTime] = selection ?? details.interval_s ?? audioRange;
  return [
    createNumberField("start", "Keep from (s)", startTime.toFixed(3)),
    createNumberField("end", "to (s)", endTime.toFixed(3)),
  ];
}

function getSpeakerFields({ details, row, listing }) {
  const fields = [
    { name: "sex", label: "Sex", value: details.sex ?? "", choices: ["", "female", "male"] },
    createNumberField("age", "Age (years)", details.age ?? ""),
    { name: "speaker_id", label: "Speaker", value: row.speaker },
  ];
  if (!listing.blind) {
    const diagnosis = details.unblinded.Diagnosis ?? "";
    fields.push({ name: "pathologies", label: "Diagnosis", value: diagnosis });
  }
  return fields;
}

/**
 * Return the entries of `input` that differ from the default values of `fields`.
 * @throws {Error} If there are none.
 */
function selectChangedValues(input, fields) {
  const changedFields = fields.filter((field) => input[field.name] !== String(field.value));
  if (!changedFields.length) throw new Error("Change at least one value before saving.");
  return Object.fromEntries(changedFields.map((field) => [field.name, input[field.name]]));
}

/**
 * Render a button for each decision type.
 * @param {object | null} details - Of the current recording. Null disables all buttons.
 * @param {(name: string) => void} [onSelect] - Receives a key of DECISION_TYPES.
 */
export function renderDecisionButtons(details, onSelect) {
  const buttons = [];
  for (const [name, decisionType] of Object.entries(DECISION_TYPES)) {
    const isAvailable = details?.available_actions.includes(name);
    if (!isAvailable && decisionType.hideIfUnavailable) continue;
    const button = createElement(
      "button",
      { disabled: !isAvailable, onclick: () => onSelect(name) },
      `${decisionType.getTitle(details)} `,
      createKeyLabel(decisionType.shortcut.toUpperCase()),
    );
    buttons.push(button);
  }
  getElement("decision-buttons").replaceChildren(...buttons);
}
