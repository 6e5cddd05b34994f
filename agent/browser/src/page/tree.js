// Lists a document's controls and text in reading order, in one pass.

import { boxOf, isDrawn } from "./aim.js";
import { childrenOf, closedRoots, elementOf, focusedElement, numberOf, own, Refusal, shadowOf, tidy } from "./nodes.js";
import {
  givenName,
  LONGEST_NAME,
  NAMED_BY_CONTENT,
  NEEDS_NAME,
  NOT_CONTENT,
  roleOf,
  roleOfTag,
  shownValue,
  statesOf,
  textOf,
} from "./roles.js";

const MOST_NODES = 100_000;
const DEEPEST = 400;
const LONGEST_TEXT = 1000;
const MOST_SUSPECTS = 100;
/** One native search for these is faster than asking each element. */
const SPECIAL =
  "[role],[aria-hidden=true],[inert],[hidden],[onclick],[draggable=true],[contenteditable],[aria-current]," +
  "[aria-disabled],[aria-expanded],[aria-selected],[aria-pressed]";
const LEAVES = new Set(["input", "select", "textarea", "img", "svg", "iframe", "frame", "video", "audio", "canvas"]);

/** Elements that may have a closed shadow root, which only the agent can open. */
export const suspects = [];

function entryFor(node, role, depth) {
  return { node, depth, role, name: "", value: "", states: "", url: "", id: "", aliases: "" };
}

function addState(entry, state) {
  entry.states = entry.states ? `${entry.states} ${state}` : state;
}

function controlEntry(node, tag, role, depth, hasAria, focused) {
  const element = own(node);
  const entry = entryFor(node, role, depth);
  entry.name = givenName(node, tag);
  entry.states = statesOf(node, tag, role, hasAria);
  entry.id = element.id;
  entry.aliases = element.title ?? "";
  if (tag === "a") entry.url = (element.href.baseVal ?? element.href).slice(0, 2000);
  else if (tag === "option") entry.aliases = element.value;
  else if (role !== "heading") {
    entry.value = shownValue(node, role);
    const placeholder = element.getAttribute("placeholder") ?? element.ariaPlaceholder;
    entry.aliases = [placeholder, entry.aliases].filter(Boolean).join("\n");
  }
  if (node === focused && role !== "frame") addState(entry, "focused");
  return entry;
}

/** Content names an element that has no given name, and is otherwise another name for it. */
function finishName(entry, content) {
  if (!entry.name) entry.name = content || tidy(entry.aliases.split("\n")[0], LONGEST_NAME);
  else if (content) entry.aliases += `\n${content}`;
}

export function describe(node) {
  if (node instanceof HTMLLabelElement && node.control) return describe(node.control);
  const isElement = node instanceof Element;
  const entry = isElement
    ? controlEntry(node, own(node).localName, roleOf(node) ?? "generic", 0, true, focusedElement())
    : entryFor(node, node === document ? "document" : "text", 0);
  const hasContent = entry.role === "generic" || entry.role === "row" || NAMED_BY_CONTENT.has(entry.role);
  finishName(entry, hasContent || !isElement ? tidy(textOf(node), LONGEST_NAME) : "");
  if (!isDrawn(node)) addState(entry, "hidden");
  return entry;
}

/** The form in which the agent reads an entry. */
export function row(entry, withRect) {
  const { node, depth, role, name, value, states, url, id, aliases } = entry;
  const box = withRect ? (entry.box ?? boxOf(node)) : undefined;
  const rect = box?.width || box?.height ? [box.x, box.y, box.width, box.height] : null;
  return [numberOf(node), depth, role, name, value, states, url, id.slice(0, LONGEST_NAME), aliases.slice(0, LONGEST_TEXT), rect];
}

class Walk {
  entries = [];
  special = new Set();
  focused = focusedElement();
  /** The entries that are taking their names from the text that comes, innermost last. */
  namers = [];
  text = "";
  textStart = null;
  textEnd = null;
  depth = 0;
  nesting = 0;
  isCut = false;

  constructor(reading) {
    this.reading = reading;
    this.needle = reading.needle.trim().toLowerCase();
    this.noteSpecial(document);
  }

  noteSpecial(root) {
    for (const element of root.querySelectorAll(SPECIAL)) this.special.add(element);
  }

  endText(isHidden) {
    if (!this.textStart) return;
    const entry = entryFor(this.textStart, "text", this.depth);
    entry.name = tidy(this.text, LONGEST_TEXT);
    entry.states = isHidden ? "hidden" : "";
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
      isTaken = namer.content.length < LONGEST_NAME;
      if (isTaken) namer.content += namer.content.endsWith(" ") && !text.trim() ? "" : text.replace(/\s+/g, " ");
    }
    return isTaken;
  }

  addText(node, isHidden) {
    const text = node.data;
    const isSought = this.needle && text.length < this.needle.length + 200 && text.trim().toLowerCase() === this.needle;
    const isTaken = this.offerToNames(text);
    if (isSought) this.endText(isHidden);
    else if (isTaken) return;
    if (this.textStart || text.trim()) {
      this.textStart ??= node;
      this.textEnd = node;
      this.text += text;
    }
    if (isSought) {
      this.endText(isHidden);
      if (isTaken) this.namers.at(-1).sought = this.entries.at(-1);
    }
  }

  /** `around` says what holds for the parent: `isHidden`, `hidesText`, `isLabel` and `pointer`. */
  children(parent, around) {
    this.isCut ||= this.nesting > DEEPEST;
    if (this.nesting > DEEPEST) return;
    this.nesting++;
    const isFolded = parent instanceof HTMLDetailsElement && !parent.open;
    for (const child of childrenOf(parent)) {
      this.isCut ||= this.entries.length >= MOST_NODES;
      if (this.entries.length >= MOST_NODES) break;
      const isTucked = isFolded && own(child).localName !== "summary";
      if (isTucked && !this.reading.hidden) continue;
      if (child instanceof Element) this.element(child, isTucked ? { ...around, isHidden: true } : around);
      else if (child instanceof Text && !around.hidesText && !isTucked) this.addText(child, around.isHidden);
    }
    this.nesting--;
  }

  element(node, around) {
    const element = own(node);
    const tag = element.localName;
    if (NOT_CONTENT.has(tag) || (tag === "input" && element.type === "hidden")) return;
    const style = getComputedStyle(node);
    const display = style.display;
    const isSpecial = this.special.has(node);
    const isRemoved =
      (display === "none" && !(tag === "input" && isDrawn(node))) ||
      (isSpecial && (element.ariaHidden === "true" || element.inert || element.hidden === "until-found"));
    if (isRemoved && !this.reading.hidden) return;
    const isHidden = around.isHidden || isRemoved;
    const isInvisible = style.visibility !== "visible";
    const pointer = around.pointer || style.cursor === "pointer";
    const isLabel = around.isLabel || (tag === "label" && element.control !== null && isDrawn(element.control));
    let role = isSpecial ? roleOf(node) : roleOfTag(element, tag);
    if (pointer && !around.pointer && !isLabel && node !== document.body && (!role || role === "image")) role = "clickable";
    // A table that holds tables lays a page out.
    if ((role === "row" || role === "table") && element.querySelector("table")) role = undefined;
    if (isInvisible && !this.reading.hidden) role = undefined;

    // What is hidden in a name is no part of it.
    const namers = this.namers;
    if (isRemoved && !around.isHidden) this.namers = [];
    const isBreak = isRemoved || (display !== "inline" && display !== "contents") || tag === "br";
    if (isBreak) this.breakText(around.isHidden, display === "table-cell");
    const hidesText = isInvisible || isLabel;
    const isSame = isHidden === around.isHidden && hidesText === around.hidesText && pointer === around.pointer && isLabel === around.isLabel;
    const inside = isSame ? around : { isHidden, hidesText, isLabel, pointer };
    const entry = role && controlEntry(node, tag, role, this.depth, isSpecial, this.focused);
    if (role === "image" && entry.name && this.namers.length) this.offerToNames(` ${entry.name} `);
    else if (entry && (entry.name || !NEEDS_NAME.has(role))) {
      if (isHidden || isInvisible) addState(entry, "hidden");
      this.endText(around.isHidden);
      this.control(entry, tag, inside);
    } else if (!LEAVES.has(tag)) this.contents(node, tag, inside);
    if (isBreak) this.breakText(isHidden, false);
    this.namers = namers;
  }

  breakText(isHidden, isCell) {
    this.endText(isHidden);
    const namer = this.namers.at(-1);
    if (namer) this.offerToNames(isCell && namer.entry.role === "row" && namer.content.trim() ? " | " : " ");
  }

  control(entry, tag, inside) {
    const { node, role } = entry;
    const position = this.entries.push(entry);
    if (LEAVES.has(tag) || role === "textbox" || (role === "combobox" && entry.value && !node.querySelector("input"))) {
      return finishName(entry, "");
    }
    const namers = this.namers;
    const namer = { entry, content: "" };
    const isNamer = NAMED_BY_CONTENT.has(role) || role === "row";
    this.namers = isNamer ? [...namers, namer] : [];
    this.depth++;
    this.contents(node, tag, isNamer && inside.isLabel ? { ...inside, hidesText: false } : inside);
    this.endText(inside.isHidden);
    this.depth--;
    this.namers = namers;
    finishName(entry, tidy(role === "row" ? namer.content.replace(/[ |]+$/, "") : namer.content, LONGEST_TEXT));
    // The whole text of a control is the control.
    if (namer.sought && namer.sought.name === tidy(namer.content, LONGEST_TEXT)) this.entries.splice(this.entries.lastIndexOf(namer.sought), 1);
    if (this.entries.length === position && !entry.name && (role === "row" || role === "table" || role === "heading")) this.entries.pop();
  }

  contents(node, tag, inside) {
    const shadow = shadowOf(node);
    if (shadow) this.noteSpecial(shadow);
    else if (shadow === undefined && suspects.length < MOST_SUSPECTS) {
      const isCustom = tag.includes("-") && node.matches(":defined");
      if (isCustom || (tag === "div" && !node.firstChild && node.clientHeight > 10 && node.clientWidth > 40)) {
        closedRoots.set(node, null);
        suspects.push(node);
      }
    }
    this.children(node, inside);
  }
}

function selected(root, selector, found = []) {
  try {
    for (const element of own(root).querySelectorAll(selector)) found.push(element);
  } catch {
    throw new Refusal("invalid", "is not a CSS selector");
  }
  for (const element of own(root).querySelectorAll("*")) {
    if (shadowOf(element)) selected(shadowOf(element), selector, found);
  }
  return found;
}

/** The entries at and below `root`, and whether a limit cut them short. */
export function entriesBelow(root, reading) {
  if (reading.selector) {
    const found = selected(root === document ? root : elementOf(root), reading.selector);
    // Frames are listed for the agent to search too, and are marked where they do not match.
    const frames = selected(root === document ? root : elementOf(root), "iframe,frame").filter((frame) => !found.includes(frame));
    const passages = frames.map((frame) => ({ ...describe(frame), role: "passage" }));
    return [[...found.slice(0, MOST_NODES / 10).map(describe), ...passages], found.length > MOST_NODES / 10];
  }
  if (root instanceof Text) return [[describe(root)], false];
  const walk = new Walk(reading);
  const outside = { isHidden: false, hidesText: false, isLabel: false, pointer: false };
  // Behind a modal dialog, nothing can be operated.
  const modal = root === document && !reading.hidden && [...document.querySelectorAll("dialog:modal")].at(-1);
  const top = modal || elementOf(root);
  if (top) {
    walk.noteSpecial(own(top).getRootNode());
    walk.element(top, outside);
  }
  walk.endText(false);
  return [walk.entries, walk.isCut];
}
