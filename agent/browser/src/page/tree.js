// The entries below a node: all of them, or those that a selector picks.

import { describe } from "./entries.js";
import { elementOf, own, Refusal, shadowOf } from "./nodes.js";
import { MOST_NODES, Walk } from "./walk.js";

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
    const frames = selected(root === document ? root : elementOf(root), "iframe,frame").filter(
      (frame) => !found.includes(frame),
    );
    const passages = frames.map((frame) => ({ ...describe(frame), role: "passage" }));
    return [[...found.slice(0, MOST_NODES / 10).map(describe), ...passages], found.length > MOST_NODES / 10];
  }
  if (root instanceof Text) return [[describe(root)], false];
  const walk = new Walk(reading);
  // Behind a modal dialog, nothing can be operated.
  const modal = root === document && !reading.hidden && [...document.querySelectorAll("dialog:modal")].at(-1);
  const top = modal || elementOf(root);
  if (top) walk.element(top, 0);
  walk.endText(0);
  return [walk.entries, walk.isCut];
}
