/** @file The modal dialog that prompts for the values and the reason of a decision. */

import { DECISION_TYPES } from "decisions";
import { createElement, createKeyLabel, createOptions, getElement } from "dom";

const MAX_REASON_LENGTH = 2000; // as in routes.py
const dialog = getElement("dialog");

/**
 * Open the dialog for a decision.
 * @param {string} name - A key of DECISION_TYPES.
 * @param {import("decisions").DecisionContext} context
 * @param {(body: object, closeDialog: () => void) => Promise<void>} onSubmit - Saves the decision
 *   and closes the dialog. If it throws, the dialog displays the error.
 */
export function openDecisionDialog(name, context, onSubmit) {
  const decisionType = DECISION_TYPES[name];
  const fields = decisionType.getFields?.(context) ?? [];
  const inputs = fields.map(createInput);
  const errorElement = createElement("p", { className: "error", role: "alert" });
  let isSaving = false;

  async function submitDecision(reason) {
    if (isSaving) return;
    isSaving = true;
    try {
      const textByField = Object.fromEntries(inputs.map((input) => [input.name, input.value]));
      const values = decisionType.buildValues?.(textByField, context, fields) ?? { [name]: "" };
      await onSubmit({ values, reason }, closeDialog);
    } catch (error) {
      errorElement.textContent = error.message;
    }
    isSaving = false;
  }

  const reasonButtons = decisionType
    .getReasons(context.details)
    .map((reason, index) => createReasonButton(reason, index + 1, submitDecision));
  const reasonInput = createElement("input", {
    name: "reason",
    maxLength: MAX_REASON_LENGTH,
    placeholder: "Or type another reason, and press Enter",
    ariaLabel: "Custom reason",
    autocomplete: "off",
  });

  function handleKeyDown(event) {
    if (isSaving) {
      event.preventDefault();
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key, target } = event;
    const numberedButton = reasonButtons[Number(key) - 1];
    if (numberedButton && !target.matches("input")) {
      event.preventDefault();
      numberedButton.click();
    } else if (key === "Enter" && target === reasonInput && reasonInput.value.trim()) {
      event.preventDefault();
      submitDecision(reasonInput.value);
    } else if (key === "Enter" && (target === reasonInput || inputs.includes(target))) {
      event.preventDefault();
      reasonButtons[0].focus();
    } else if (target.matches("button") && /^\S$/.test(key)) {
      reasonInput.focus(); // the default action then types the character into it
    }
  }

  const form = createElement(
    "form",
    { onkeydown: handleKeyDown, noValidate: true, onsubmit: (event) => event.preventDefault() },
    createElement("h2", {}, `${decisionType.getTitle(context.details)}: ${context.row.name}`),
    ...inputs.map((input, index) => createElement("label", {}, fields[index].label, input)),
    createElement(
      "p",
      { className: "muted" },
      formatInstructions(decisionType.note, inputs.length),
    ),
    ...reasonButtons,
    reasonInput,
    errorElement,
    createElement(
      "button",
      { type: "button", onclick: closeDialog },
      "Cancel ",
      createKeyLabel("Esc"),
    ),
  );
  dialog.replaceChildren(form);
  dialog.showModal();

  const needsInput = inputs.length > 0 && !decisionType.isPrefilled?.(context);
  const focusedElement = needsInput ? inputs[0] : reasonButtons[0];
  focusedElement.focus();
  focusedElement.select?.();
}

function closeDialog() {
  dialog.close();
}

/** Create a `<select>` if the field has `choices`, and otherwise an `<input>`. */
function createInput({ label: _label, choices, value, ...properties }) {
  const input = choices
    ? createElement("select", properties, ...createOptions(choices))
    : createElement("input", properties);
  input.value = value;
  return input;
}

function createReasonButton(reason, shortcutDigit, onSelect) {
  const properties = { type: "button", className: "reason", onclick: () => onSelect(reason) };
  return createElement("button", properties, createKeyLabel(String(shortcutDigit)), ` ${reason}`);
}

function formatInstructions(note, fieldCount) {
  const sentences = [];
  if (note) sentences.push(note);
  if (fieldCount > 1) sentences.push("Tab goes to the next value.");
  if (fieldCount > 0) {
    sentences.push("Press Enter, and then a reason's number.");
  } else {
    sentences.push("Press a reason's number.");
  }
  return sentences.join(" ");
}
