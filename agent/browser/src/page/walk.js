// Lists a document's controls and text in reading order, in one pass.
//
// Each read of a style costs about as much as all the rest for an element, so few are made.

import { boxOf, isDrawn } from "./aim.js";
import { addState, controlEntry, entryFor, finishName, LONGEST_TEXT } from "./entries.js";
import { closedRoots, focusedElement, own, shadowOf, tidy } from "./nodes.js";
import { LONGEST_NAME, NAMED_BY_CONTENT, NEEDS_NAME, NOT_CONTENT, roleOf, roleOfTag } from "./roles.js";

export const MOST_NODES = 100_000;
const DEEPEST = 400;
const MOST_SUSPECTS = 100;
const LEAVES = new Set(["input", "select", "textarea", "img", "svg", "iframe", "frame", "video", "audio", "canvas"]);
const struck = (text) => `~~${text}~~`;
/** Without a mark, an old price would read as the price, and 10² as 102. */
const MARKED = new Map(Object.entries({ del: struck, s: struck, strike: struck, sup: (text) => `^${text}` }));
const SPECIAL = new Set(["role", "inert", "hidden", "onclick", "draggable", "contenteditable"]);
/** What holds for an element's content, as bits. */
const [HIDDEN, HIDES_TEXT, IN_LABEL, POINTER] = [1, 2, 4, 8];

/** Elements that may have a closed shadow root, which only the agent can open. */
export const suspects = [];

const isSpecial = (attribute) => attribute.startsWith("aria-") || SPECIAL.has(attribute);

function firstText(element) {
  let child = own(element).firstChild;
  while (!(child instanceof Text)) child = child.nextSibling;
  return child;
}

/** A style object is live, so it is made once. */
const styles = new WeakMap();

function styleOf(element) {
  return styles.get(element) ?? styles.set(element, getComputedStyle(element)).get(element);
}

const newKind = () => ({ inner: null, isPointer: undefined });

/** Elements of one kind have the same tags, classes and ids, all the way up. */
function kindOf(element, tag, attributes, outer) {
  if (attributes.includes("id")) return newKind();
  const key = attributes.includes("class") ? `${tag}.${element.getAttribute("class")}` : tag;
  outer.inner ??= new Map();
  return outer.inner.get(key) ?? outer.inner.set(key, newKind()).get(key);
}

/** Elements of one kind share their cursor, unless they have other attributes. */
function hasPointer(style, attributes, kind) {
  if (attributes.some((attribute) => attribute !== "class")) return style.cursor === "pointer";
  kind.isPointer ??= style.cursor === "pointer";
  return kind.isPointer;
}

const isWordy = (character = "") => /[\p{L}\p{N}]/u.test(character);

export class Walk {
  entries = [];
  focused = focusedElement();
  /** The entries that are taking their names from the text that comes, innermost last. */
  namers = [];
  text = "";
  textStart = null;
  textEnd = null;
  /** The edge of a box within a line has been passed, which parts two words but not a word and its comma. */
  isAtEdge = false;
  lastText = "";
  kind = newKind();
  depth = 0;
  nesting = 0;
  isCut = false;

  constructor(reading) {
    this.reading = reading;
    this.needle = reading.needle.trim().toLowerCase();
  }

  endText(around) {
    if (!this.textStart) return;
    const entry = entryFor(this.textStart, "text", this.depth);
    entry.name = tidy(this.text, LONGEST_TEXT);
    if (around & HIDDEN) entry.states = "hidden";
    if (this.reading.rects) entry.box = boxOf(this.textStart, this.textEnd);
    // Punctuation between links is no content.
    if (entry.name.length > 3 || /[^\s,.;:|·()[\]<>&]/.test(entry.name)) this.entries.push(entry);
    this.text = "";
    this.textStart = null;
  }

  /** Whether a name has taken the text. What is too long for a name is listed below it. */
  offerToNames(text) {
    let isTaken = false;
    for (const namer of this.namers) {
      if (namer.content.length >= LONGEST_NAME && !namer.isFull) {
        namer.content = namer.content.replace(/\s+/g, " ");
        namer.isFull = namer.content.length >= LONGEST_NAME;
      }
      isTaken = !namer.isFull;
      if (isTaken) namer.content += text;
    }
    return isTaken;
  }

  /** `node` is a text, or an element that holds nothing else. */
  addText(node, data, around) {
    let text = data;
    if (this.isAtEdge && isWordy(text[0]) && isWordy(this.lastText.at(-1))) text = ` ${text}`;
    this.isAtEdge = false;
    this.lastText = text;
    const isSought =
      this.needle !== "" && text.length < this.needle.length + 200 && text.trim().toLowerCase() === this.needle;
    const isTaken = this.offerToNames(text);
    if (isSought) this.endText(around);
    else if (isTaken) return;
    if (this.textStart || text.trim()) {
      this.textStart ??= node instanceof Text ? node : firstText(node);
      this.textEnd = node;
      this.text += text;
    }
    if (isSought) {
      this.endText(around);
      if (isTaken) this.namers.at(-1).sought = this.entries.at(-1);
    }
  }

  child(node, around) {
    if (node instanceof Text) {
      if (!(around & HIDES_TEXT)) this.addText(node, node.data, around);
    } else if (this.nesting > DEEPEST || this.entries.length >= MOST_NODES) this.isCut = true;
    else if (node instanceof Element) this.element(node, around);
  }

  element(node, around) {
    const element = own(node);
    const tag = element.localName;
    if (NOT_CONTENT.has(tag) || (tag === "input" && element.type === "hidden")) return;
    const style = styleOf(node);
    const display = style.display;
    const attributes = element.getAttributeNames();
    const hasAria = attributes.some(isSpecial);
    const isRemoved =
      (display === "none" && !(tag === "input" && isDrawn(node))) ||
      (hasAria && (element.ariaHidden === "true" || element.inert || element.hidden === "until-found"));
    if (isRemoved && !this.reading.hidden) return;

    let role = hasAria ? roleOf(node) : roleOfTag(element, tag);
    let inside = (around & ~HIDES_TEXT) | (isRemoved ? HIDDEN : 0);
    if (tag === "label" && element.control !== null && isDrawn(element.control)) inside |= IN_LABEL;
    const outerKind = this.kind;
    this.kind = kindOf(element, tag, attributes, outerKind);
    if (!(around & POINTER) && (role === "link" || hasPointer(style, attributes, this.kind))) {
      inside |= POINTER;
      if (!(inside & IN_LABEL) && node !== document.body && (!role || role === "image")) role = "clickable";
    }
    // A table that holds tables lays a page out.
    if ((role === "row" || role === "table") && element.querySelector("table")) role = undefined;
    const isInvisible = style.visibility !== "visible";
    if (isInvisible && !this.reading.hidden) role = undefined;
    if (isInvisible || inside & IN_LABEL) inside |= HIDES_TEXT;

    // What is hidden in a name is no part of it.
    const namers = this.namers;
    if (isRemoved && !(around & HIDDEN)) this.namers = [];
    const isInLine = display === "inline" || display === "contents";
    const isBreak = isRemoved || tag === "br" || !(isInLine || display.startsWith("inline"));
    if (isBreak) this.breakText(around, display === "table-cell");
    this.isAtEdge ||= !isInLine;
    const entry = role && controlEntry(node, tag, role, this.depth, hasAria, this.focused, this.reading.brief);
    if (role === "image" && entry.name && this.namers.length) this.offerToNames(` ${entry.name} `);
    else if (entry && (entry.name || !NEEDS_NAME.has(role))) {
      if (inside & HIDDEN || isInvisible) addState(entry, "hidden");
      this.endText(around);
      this.control(entry, tag, inside);
    } else if (
      MARKED.has(tag) &&
      !(inside & HIDES_TEXT) &&
      element.childElementCount === 0 &&
      element.textContent.trim()
    ) {
      this.addText(node, MARKED.get(tag)(element.textContent), inside);
    } else if (!LEAVES.has(tag)) this.contents(node, tag, inside);
    if (isBreak) this.breakText(inside, false);
    this.isAtEdge ||= !isInLine;
    this.namers = namers;
    this.kind = outerKind;
  }

  breakText(around, isCell) {
    this.endText(around);
    const namer = this.namers.at(-1);
    if (namer) this.offerToNames(isCell && namer.entry.role === "row" && namer.cells++ > 0 ? " | " : " ");
  }

  control(entry, tag, inside) {
    const { node, role } = entry;
    const position = this.entries.push(entry);
    if (LEAVES.has(tag) || role === "textbox" || (role === "combobox" && entry.value && !node.querySelector("input"))) {
      return finishName(entry, "");
    }
    const namers = this.namers;
    const namer = { entry, content: "", cells: 0, isFull: false, sought: null };
    const isNamer = NAMED_BY_CONTENT.has(role) || role === "row";
    this.namers = isNamer ? [...namers, namer] : [];
    this.depth++;
    this.contents(node, tag, isNamer && inside & IN_LABEL ? inside & ~(IN_LABEL | HIDES_TEXT) : inside);
    this.endText(inside);
    this.depth--;
    this.namers = namers;
    const content = role === "row" && !/[^\s|]/.test(namer.content) ? "" : tidy(namer.content, LONGEST_TEXT);
    finishName(entry, content);
    // The whole text of a control is the control.
    if (namer.sought?.name === content) this.entries.splice(this.entries.lastIndexOf(namer.sought), 1);
    if (this.entries.length === position && !entry.name && ["row", "table", "heading"].includes(role))
      this.entries.pop();
  }

  contents(node, tag, inside) {
    const shadow = shadowOf(node);
    const parent = own(shadow ?? node);
    // Most elements hold only text, and touching a text node makes the engine build an object for it.
    const onlyText = tag === "slot" || tag === "details" || parent.childElementCount ? null : parent.textContent;
    if (shadow === undefined && suspects.length < MOST_SUSPECTS) {
      const isEmptyBox = tag === "div" && onlyText === "" && node.clientHeight > 10 && node.clientWidth > 40;
      if (isEmptyBox || (tag.includes("-") && node.matches(":defined"))) {
        closedRoots.set(node, null);
        suspects.push(node);
      }
    }
    if (onlyText !== null) {
      if (onlyText && !(inside & HIDES_TEXT)) this.addText(shadow ? firstText(shadow) : node, onlyText, inside);
      return;
    }
    this.nesting++;
    const assigned = tag === "slot" && node.assignedNodes?.();
    if (assigned?.length) for (const child of assigned) this.child(child, inside);
    else {
      const isFolded = tag === "details" && !node.open;
      for (let child = parent.firstChild; child; child = own(child).nextSibling) {
        if (!isFolded || own(child).localName === "summary") this.child(child, inside);
        else if (this.reading.hidden) this.child(child, inside | HIDDEN | HIDES_TEXT);
      }
    }
    this.nesting--;
  }
}
