// Where the pointer reaches a node.

import { elementOf, isWithin, lineage, own, painted, parentOf, Refusal, shadowOf } from "./nodes.js";
import { isDisabled, mention, NAMED_BY_CONTENT, roleOf, textOf } from "./roles.js";

const POINTER_PATIENCE = 300;
/** Shares of a box's width and height. The middle comes first. */
const SPOTS = [
  [0.5, 0.5],
  [0.15, 0.5],
  [0.85, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
];

function rangeOver(first, last = first) {
  const range = new Range();
  range.setStartBefore(first);
  range.setEndAfter(last);
  return range;
}

function isVisible(element) {
  return own(element).checkVisibility({ visibilityProperty: true });
}

/** Pages shrink or hide a checkbox, and draw its label in its place. */
function standIn(node) {
  if (!(node instanceof HTMLInputElement) || !["checkbox", "radio", "file"].includes(node.type)) return node;
  return (isVisible(node) && node.offsetWidth > 4 ? node : [...node.labels].find(isVisible)) ?? node;
}

function shapeOf(node) {
  const shown = node === document ? document.documentElement : standIn(node);
  if (!(shown instanceof Element)) return rangeOver(shown);
  const box = own(shown).getBoundingClientRect();
  // An element without a box of its own is where its content is.
  return box.width && box.height ? own(shown) : rangeOver(shown);
}

export function boxOf(node, last) {
  return (last ? rangeOver(node, last) : shapeOf(node)).getBoundingClientRect();
}

export function isDrawn(node) {
  const element = elementOf(standIn(node));
  if (!element) return false;
  if (element instanceof HTMLOptionElement) return !element.hidden;
  return getComputedStyle(element).display === "contents" || isVisible(element);
}

function topmostAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  while (hit) {
    const inner = shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

function takesClicks(element) {
  const role = roleOf(element);
  const cursorOf = (at) => getComputedStyle(at).cursor;
  const hasOwnPointer = cursorOf(element) === "pointer" && cursorOf(parentOf(element)) !== "pointer";
  return (
    hasOwnPointer || (NAMED_BY_CONTENT.has(role) && role !== "heading") || own(element).matches("input,select,textarea")
  );
}

/** A control inside a card would take a click that was meant for the card. */
function reach(hit, node) {
  const element = elementOf(node);
  if (isWithin(hit, element)) {
    const inner = lineage(hit).find((at) => at === element || takesClicks(at));
    return inner === element ? "direct" : "inner";
  }
  const isSlotted = element instanceof HTMLSlotElement || (shadowOf(hit) && isWithin(element, hit));
  const isLabelled = [...(own(element).labels ?? [])].some((label) => isWithin(hit, label));
  // What takes no pointer events leaves them to the control around it.
  const isPassedOn =
    getComputedStyle(element).pointerEvents === "none" && isWithin(element, hit) && (roleOf(hit) || !roleOf(element));
  return isLabelled || isPassedOn || (isSlotted && isWithin(element, hit)) ? "direct" : undefined;
}

/** Names the whole overlay, and not the piece of it that was hit. */
function coveredBy(hit, node) {
  const apart = lineage(hit)
    .filter((at) => !isWithin(node, at))
    .toArray();
  const overlay = apart.findLast((at) => ["fixed", "sticky", "absolute"].includes(getComputedStyle(at).position));
  const modal = document.querySelector("dialog:modal");
  const cover =
    (modal && !isWithin(node, modal) && modal) || overlay || apart.findLast((at) => textOf(at).trim()) || hit;
  return new Refusal(
    "obstacle",
    `is covered by ${mention(cover)}`,
    "close that first, or use `invoke`, which needs no pointer",
  );
}

/** A point that reaches the node as the page is scrolled now, or the reason that there is none. */
function probe(node) {
  let refusal = new Refusal("obstacle", "is outside the visible part of its page");
  let second;
  for (const box of [...shapeOf(node).getClientRects()].slice(0, 8)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width < Math.min(box.width, 8) || height < Math.min(box.height, 8) || !(width > 0 && height > 0)) continue;
    for (const [across, down] of SPOTS) {
      const point = [Math.floor(left + width * across), Math.floor(top + height * down)];
      const hit = topmostAt(...point);
      const how = hit && reach(hit, node);
      if (how === "direct") return point;
      if (how) second ??= point;
      else if (hit && !refusal.hint) refusal = coveredBy(hit, node);
    }
  }
  return second ?? refusal;
}

export function isReachable(node) {
  return !(probe(node) instanceof Refusal);
}

export function isFaded(node) {
  // A transparent field lies over a picture of itself.
  const element = own(node instanceof HTMLInputElement ? parentOf(node) : elementOf(node));
  return element.checkVisibility() && !element.checkVisibility({ opacityProperty: true });
}

/** Pages also hide things by folding them up or sliding them off. That is too slow to ask of a whole page. */
export function isOutOfSight(node) {
  const element = elementOf(standIn(node));
  if (element instanceof HTMLOptionElement || getComputedStyle(element).display === "contents") return false;
  const isFolded = (at) =>
    !(own(at).clientHeight && own(at).clientWidth) &&
    at !== document.body &&
    /hidden|clip/.test(getComputedStyle(at).overflow);
  const inFlow = lineage(element).toArray();
  const floating = inFlow.findIndex((at) => /fixed|absolute/.test(getComputedStyle(at).position));
  const isSlidOff =
    floating >= 0 &&
    getComputedStyle(inFlow[floating]).position === "fixed" &&
    boxOf(inFlow[floating]).left >= innerWidth;
  return (
    (floating >= 0 && boxOf(inFlow[floating]).right + scrollX <= 0) ||
    isSlidOff ||
    inFlow
      .slice(1, floating < 0 ? -1 : floating + 1)
      .some((at) => getComputedStyle(at).display !== "inline" && isFolded(at))
  );
}

/** What a modal dialog opens, such as a list, may lie outside it, but then nothing covers that. */
export function isBehindModal(node) {
  const modals = [...document.querySelectorAll("dialog:modal,[aria-modal=true]")].filter(
    (modal) => isDrawn(modal) && !isFaded(modal) && !isOutOfSight(modal),
  );
  return (
    node !== document &&
    modals.length > 0 &&
    !modals.some((modal) => isWithin(node, modal) || isWithin(modal, node)) &&
    !isReachable(node)
  );
}

function isAnimated(node) {
  return document.getAnimations().some(({ playState, effect }) => {
    const ends = playState === "running" && Number.isFinite(effect?.getComputedTiming().endTime);
    return ends && effect.target && isWithin(node, effect.target);
  });
}

export async function scrollToNode(node) {
  const before = boxOf(node);
  const element = elementOf(standIn(node));
  own(element).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  // Text can lie anywhere in an element that is taller than the window.
  const { top, bottom } = boxOf(node);
  if (bottom < 0 || top > innerHeight) scrollBy({ top: top - innerHeight / 2, behavior: "instant" });
  if (before.y !== boxOf(node).y || before.x !== boxOf(node).x || window !== window.top) await painted();
}

let hasPainted = false;

export async function aimAt(node, mustBeEnabled, mayScroll) {
  // The browser drops input until a page's first frame.
  if (!hasPainted && !performance.getEntriesByType("paint").length) await painted();
  hasPainted = true;
  if (node instanceof HTMLOptionElement && !node.getClientRects().length) {
    throw new Refusal("refused", "is an option of a closed drop-down", "use `select`");
  }
  const box = boxOf(node);
  if (!isDrawn(node) || !(box.width && box.height)) throw new Refusal("obstacle", "is hidden");
  if (mustBeEnabled && isDisabled(node)) throw new Refusal("obstacle", "is disabled");
  if (isAnimated(node)) {
    await painted();
    if (JSON.stringify(box) !== JSON.stringify(boxOf(node))) throw new Refusal("obstacle", "is still moving");
  }
  let found = probe(node);
  if (found instanceof Refusal && mayScroll) {
    await scrollToNode(node);
    found = probe(node);
  }
  if (found instanceof Refusal) throw found;
  return found;
}

/** Where a frame's content lies in this document: its origin, and its scale. */
export function placeOfFrame(frame) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = frame.offsetWidth ? box.width / frame.offsetWidth : 1;
  const inset = (border, padding) => (border + Number.parseFloat(padding)) * scale;
  return [box.x + inset(frame.clientLeft, style.paddingLeft), box.y + inset(frame.clientTop, style.paddingTop), scale];
}

/** Refuses unless a point of a frame's content can be reached from this document. */
export function checkPassage(frame, x, y) {
  const hit = topmostAt(x, y);
  if (!hit) throw new Refusal("obstacle", "is outside the visible part of its page");
  if (hit !== frame) throw coveredBy(hit, frame);
}

let arrival;

/** Starts to listen for the real pointer, whose place tells where the page is on the screen. */
export function expectPointer() {
  arrival = new Promise((resolve) => {
    const note = (event) => {
      if (!event.isTrusted) return;
      removeEventListener("pointermove", note, true);
      resolve([event.clientX, event.clientY]);
    };
    addEventListener("pointermove", note, true);
  });
}

export function seenPointer() {
  return Promise.race([arrival, new Promise((resolve) => setTimeout(resolve, POINTER_PATIENCE))]);
}
