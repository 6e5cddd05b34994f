// One node, as it is listed.

import { boxOf, isBehindModal, isDrawn, isFaded, isOutOfSight } from "./aim.js";
import { focusedElement, numberOf, own, tidy } from "./nodes.js";
import {
  givenName,
  LONGEST_NAME,
  NAMED_BY_CONTENT,
  roleOf,
  shownValue,
  statesOf,
  textAround,
  textOf,
} from "./roles.js";

export const LONGEST_TEXT = 1000;

export function entryFor(node, role, depth) {
  return { node, depth, role, name: "", value: "", states: "", url: "", id: "", aliases: "", near: "" };
}

export function addState(entry, state) {
  entry.states = entry.states ? `${entry.states} ${state}` : state;
}

export function controlEntry(node, tag, role, depth, hasAria, focused, isBrief) {
  const element = own(node);
  const entry = entryFor(node, role, depth);
  entry.name = tag === "a" && !hasAria ? "" : givenName(node, tag);
  entry.states = statesOf(node, tag, role, hasAria);
  entry.id = element.id;
  if (!isBrief || role !== "link") entry.aliases = element.title ?? "";
  if (tag === "a") entry.url = isBrief ? "" : (element.href.baseVal ?? element.href).slice(0, 2000);
  else if (tag === "option") entry.aliases = element.value;
  else if (role !== "heading") {
    entry.value = shownValue(node, role);
    if (!entry.name && role !== "button" && ["input", "select", "textarea"].includes(tag))
      entry.near = textAround(node);
    const placeholder = element.getAttribute("placeholder") ?? element.ariaPlaceholder;
    entry.aliases = [placeholder, entry.aliases].filter(Boolean).join("\n");
  }
  if (node === focused && role !== "frame") addState(entry, "focused");
  return entry;
}

/** Content names an element that has no given name, and is otherwise another name for it. */
export function finishName(entry, content) {
  if (!entry.name)
    entry.name = content || tidy(entry.aliases.split("\n")[0] || (own(entry.node).title ?? ""), LONGEST_NAME);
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
  if (!isDrawn(node) || isOutOfSight(node)) addState(entry, "hidden");
  else if (isFaded(node)) addState(entry, "faded");
  else if (isBehindModal(node)) addState(entry, "covered");
  return entry;
}

/** The form in which the agent reads an entry, without the empty fields at its end. */
export function row(entry, withRect, isBrief) {
  const { node, depth, role, name, value, states, url, id, aliases, near } = entry;
  const box = withRect ? (entry.box ?? boxOf(node)) : undefined;
  const rect = box?.width || box?.height ? [box.x, box.y, box.width, box.height] : null;
  const fields = [numberOf(node), depth, role, name];
  const others = isBrief ? "" : aliases.slice(0, LONGEST_TEXT);
  if (states || id || value || url || others || near || rect) fields.push(states, id.slice(0, LONGEST_NAME));
  if (value || url || others || near || rect) fields.push(value, url, others, near, rect);
  return fields;
}

let sent = { version: 0, rows: new Map() };

/** Puts its node's number in place of each row that the agent has from `version`. Also gives this one's version. */
export function withoutRepeats(rows, version) {
  const known = version === sent.version ? sent.rows : new Map();
  sent = { version: sent.version + 1, rows: new Map() };
  const shorten = (fields) => {
    const earlier = known.get(fields[0]);
    sent.rows.set(fields[0], fields);
    return earlier?.length === fields.length && fields.every((field, at) => field === earlier[at]) ? fields[0] : fields;
  };
  return [rows.map(shorten), sent.version];
}
