// Filling fields, choosing options and invoking.

import { isBehindModal, isDrawn } from "./aim.js";
import { describe } from "./entries.js";
import { elementOf, focusedElement, isWithin, own, painted, Refusal } from "./nodes.js";
import { heldBy, isDisabled, roleOf, roleOfTag, SET_WHOLE } from "./roles.js";
import { entriesBelow } from "./tree.js";

/** The editing command takes time for each line, so longer text is set whole. */
const LONGEST_INSERTED = 2000;
const MOST_SLIDER_STEPS = 1000;
const TEXT_ROLES = ["textbox", "searchbox", "spinbutton", "slider"];
const OPTION_ROLES = ["option", "radio", "tab", "treeitem", "menuitem", "menuitemradio", "menuitemcheckbox"];

/** A label stands for its field. */
export function fieldOf(node) {
  const element = elementOf(node);
  return (!roleOf(element) && own(element).closest("label")?.control) || element;
}

export function checkUsable(element) {
  if (!isDrawn(element)) throw new Refusal("obstacle", "is hidden");
  if (isDisabled(element)) throw new Refusal("obstacle", "is disabled");
  if (isBehindModal(element)) throw new Refusal("obstacle", "is behind a modal dialog", "answer that first");
}

export function takeFocus(element) {
  own(element).focus();
  const focused = focusedElement();
  return focused !== null && isWithin(focused, element);
}

function announce(element) {
  element.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Tried on a copy, so that a wrong value leaves the field as it is. */
function checkForm(input, value) {
  const copy = input.cloneNode();
  copy.value = value;
  const isTaken =
    input.type === "range"
      ? value.trim() !== "" && Number(copy.value) === Number(value)
      : input.type === "color"
        ? copy.value === value.toLowerCase()
        : copy.value !== "" || value === "";
  if (isTaken) return;
  const range = `give a number from ${input.min || 0} to ${input.max || 100}, in steps of ${input.step || 1}`;
  const hint = input.type === "range" ? range : `write it like ${SET_WHOLE.get(input.type) ?? "12.5"}`;
  throw new Refusal("invalid", `does not take ${JSON.stringify(value.slice(0, 40))}`, hint);
}

/** A slider that a page draws itself moves by its arrow keys. */
async function slide(slider, wanted) {
  const now = () => Number(slider.ariaValueNow);
  const direction = Math.sign(wanted - now());
  const [key, keyCode] = direction > 0 ? ["ArrowUp", 38] : ["ArrowDown", 40];
  for (let steps = 0; direction && Math.sign(wanted - now()) === direction && steps < MOST_SLIDER_STEPS; steps++) {
    const before = now();
    for (const type of ["keydown", "keyup"]) {
      slider.dispatchEvent(
        new KeyboardEvent(type, { key, code: key, keyCode, bubbles: true, cancelable: true, composed: true }),
      );
    }
    await null;
    if (now() === before) await painted();
    if (now() === before) return;
  }
}

/** True when the field is an editor, whose content is now selected for the agent to replace. */
export async function fillField(element, value) {
  const isNative = own(element).matches("input,textarea") && TEXT_ROLES.includes(roleOfTag(element, element.localName));
  if (
    !isNative &&
    !element.isContentEditable &&
    !(element.ariaValueNow !== null && TEXT_ROLES.includes(roleOf(element)))
  ) {
    throw new Refusal("refused", "takes no text by script", "use `click`, and then `type`");
  }
  checkUsable(element);
  if (element.readOnly === true || element.ariaReadOnly === "true") throw new Refusal("obstacle", "is read-only");

  if (SET_WHOLE.has(element.type) || element.type === "number") checkForm(element, value);
  if (element instanceof HTMLInputElement && /[\r\n]/.test(value)) {
    throw new Refusal("invalid", "takes one line, and the value has several");
  }
  if (isNative && element.maxLength >= 0 && value.length > element.maxLength && element.type !== "number") {
    throw new Refusal("invalid", `takes at most ${element.maxLength} characters, and the value has ${value.length}`);
  }
  // Otherwise the text would go to whatever has the focus.
  if (!takeFocus(element)) throw new Refusal("obstacle", "does not take the focus", "a dialog may be in the way");
  if (element.isContentEditable) {
    getSelection().selectAllChildren(element);
    // Editors learn of a selection from an event that comes later.
    await painted();
    return true;
  }
  if (!isNative) {
    await slide(element, Number(value));
  } else if (SET_WHOLE.has(element.type) || value.length > LONGEST_INSERTED) {
    element.value = value;
    announce(element);
  } else if (value || element.value) {
    element.select();
    document.execCommand(value ? "insertText" : "delete", false, value);
    // Some searches start when a key comes up.
    element.dispatchEvent(new KeyboardEvent("keyup", { key: "Unidentified", bubbles: true, composed: true }));
  }
  // Frameworks put their own state back in a microtask.
  await null;
  return false;
}

export function held(element) {
  return heldBy(element, roleOf(element));
}

export function optionsOf(element) {
  if (element instanceof HTMLSelectElement) return [...element.options].map(describe);
  const below = (root) => entriesBelow(root, { needle: "" })[0].filter(({ role }) => OPTION_ROLES.includes(role));
  const owned = (element.getAttribute("aria-owns") ?? "")
    .split(" ")
    .map((id) => element.getRootNode().getElementById(id));
  const options = [element, ...(element.ariaControlsElements ?? []), ...owned].filter(Boolean).flatMap(below);
  // Many drop-downs put their list at the end of the page, and do not say so.
  const isOpen = element.ariaExpanded === "true";
  return options.length || !isOpen ? options : below(document).filter(({ role }) => role === "option");
}

/** False when the option has to be clicked. */
export function chooseOption(element, option, isSelected) {
  if (!(element instanceof HTMLSelectElement)) return false;
  checkUsable(element);
  takeFocus(element);
  option.selected = isSelected;
  announce(element);
  return true;
}

export function invokeAction(node, action) {
  const element = own(elementOf(node));
  const form = element.localName === "form" ? element : element.form && own(element.form);
  const actions = {
    click: () => (element.click ? element.click() : element.dispatchEvent(new MouseEvent("click", { bubbles: true }))),
    ...(form && { submit: () => form.requestSubmit() }),
  };
  const name = action.toLowerCase() || (element === form ? "submit" : "click");
  if (!Object.hasOwn(actions, name)) {
    throw new Refusal(
      "invalid",
      `has no action ${JSON.stringify(action)}`,
      `it has: ${Object.keys(actions).join(", ")}`,
    );
  }
  if (isDisabled(node)) throw new Refusal("obstacle", "is disabled");
  actions[name]();
}
