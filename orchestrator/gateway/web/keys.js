// The person's keyboard. It sends what their keys mean, so neither their layout nor the box's matters.

import { make } from "./elements.js";

export const LEAVING_KEY = "F8";
const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
/** These are sent only with the key or the click that they go with, or are for the person's own system. */
const UNSENT = /^(Shift|Control|Alt|AltGraph|Meta|OS|CapsLock|NumLock|Dead|Process|Unidentified|Compose|Fn)$/;
/** A phone's Backspace does nothing in an empty field. */
const PADDING = "\u200b";
const PASTE_PATIENCE = 100;
const EDITS = { deleteContentBackward: "Backspace", deleteContentForward: "Delete" };

/** The modifiers of an event, by the box's names. Command stands for Control. */
export function modifiersOf(event) {
  const held = {
    ctrl: event.ctrlKey || (IS_APPLE && event.metaKey),
    shift: event.shiftKey,
    alt: event.altKey,
    super: !IS_APPLE && event.metaKey,
  };
  return Object.keys(held).filter((name) => held[name]);
}

export class Keys {
  /** Input methods and phones need a real field to type into. */
  field = make("textarea.keys", {
    value: PADDING,
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: false,
    "aria-label": `The box's keyboard. ${LEAVING_KEY} leaves it`,
  });
  #send;
  #clipboard;
  #modifiers = [];
  /** The box's name for each key that is repeating, by its code. */
  #held = new Map();
  #pasting;

  constructor(send, clipboard, leave) {
    this.#send = send;
    this.#clipboard = clipboard;
    this.field.setAttribute("autocorrect", "off");
    this.field.onkeydown = (event) => (event.key === LEAVING_KEY ? leave() : this.#down(event));
    this.field.onkeyup = (event) => this.#up(event);
    this.field.onblur = () => this.releaseAll();
    this.field.onfocus = () => this.#takeText();
    this.field.onpaste = (event) => this.#paste(event);
    this.field.oninput = (event) => event.isComposing || this.#takeText(event.inputType);
    this.field.addEventListener("compositionstart", () => this.field.classList.add("composing"));
    this.field.addEventListener("compositionend", () => this.#takeText());
  }

  /** Makes these the modifiers that are down in the box. */
  holdOnly(modifiers) {
    for (const up of this.#modifiers.filter((name) => !modifiers.includes(name))) this.#send({ up });
    for (const down of modifiers.filter((name) => !this.#modifiers.includes(name))) this.#send({ down });
    this.#modifiers = modifiers;
  }

  releaseAll() {
    this.holdOnly([]);
    for (const up of this.#held.values()) this.#send({ up });
    this.#held.clear();
  }

  #press(press, modifiers) {
    this.holdOnly(modifiers);
    this.#send({ press });
  }

  #down(event) {
    if (event.isComposing || event.keyCode === 229 || UNSENT.test(event.key)) return;
    const isCharacter = [...event.key].length === 1;
    // AltGr, and Option on a Mac, choose a character.
    const chooses = event.getModifierState("AltGraph") || (IS_APPLE && !event.ctrlKey && !event.metaKey);
    let [key, modifiers] = [event.key, modifiersOf(event)];
    const isText = isCharacter && (chooses || modifiers.every((name) => name === "shift"));
    if (isCharacter && !isText) {
      // Under a Russian layout, Ctrl+С is Ctrl+C. A sign has its Shift in it already.
      key = (/[^ -~]/.test(key) && event.code.match(/^(?:Key|Digit)(.)$/)?.[1]) || key;
      if (!/[a-z ]/i.test(key)) modifiers = modifiers.filter((name) => name !== "shift");
      key = key.toLowerCase();
    }
    const chord = [...modifiers, key].join("+");
    if (!isText && /^(ctrl\+(shift\+)?v|shift\+Insert)$/.test(chord)) {
      // The browser gives its clipboard away only in the event that follows.
      this.#pasting = () => this.#press(key, modifiers);
      return void setTimeout(() => this.#finishPaste(), PASTE_PATIENCE);
    }
    event.preventDefault();
    if (/^ctrl\+(shift\+)?[cx]$/.test(chord)) this.#clipboard.expectCopy();
    if (this.#held.has(event.code)) return;
    // A key stays down in the box only once it repeats here, so a slow network never makes it repeat there.
    if (event.repeat && !modifiers.length && /^([a-z ]|Arrow.*)$/.test(key)) {
      this.#held.set(event.code, key === " " ? "Space" : key);
      this.#send({ down: this.#held.get(event.code) });
    } else if (isText && key !== " ") {
      this.holdOnly([]);
      this.#send({ text: key });
    } else {
      this.#press(key === " " ? "Space" : key, isText && chooses ? [] : modifiers);
    }
  }

  #up(event) {
    if (this.#held.has(event.code)) this.#send({ up: this.#held.get(event.code) });
    this.#held.delete(event.code);
    this.holdOnly(modifiersOf(event).filter((name) => this.#modifiers.includes(name)));
  }

  /** Sends what an input method, a dead key or a phone's keyboard has put into the field. */
  #takeText(inputType) {
    const text = this.field.value.replaceAll(PADDING, "");
    this.field.value = PADDING;
    this.field.classList.remove("composing");
    if (EDITS[inputType]) this.#press(EDITS[inputType], []);
    if (!text) return;
    this.holdOnly([]);
    this.#send({ text });
  }

  async #paste(event) {
    event.preventDefault();
    const press = this.#pasting ?? (() => this.#send({ press: "ctrl+v" }));
    this.#pasting = undefined;
    const reading = this.#clipboard.offer(event.clipboardData);
    if (!reading) return press();
    await reading;
    press();
    this.holdOnly([]);
  }

  #finishPaste() {
    if (!this.#pasting) return;
    this.#pasting();
    this.#pasting = undefined;
    this.holdOnly([]);
  }
}
