// Numbers for nodes, and the tree as it is drawn: through shadow roots and slots.

const numbers = new WeakMap();
const numbered = [new WeakRef(document)];
numbers.set(document, 0);
/** The closed shadow roots that the agent has handed over, by host. Null for a host without one. */
export const closedRoots = new WeakMap();

/** A refusal that the agent passes on. Its kind is `stale`, `obstacle`, `invalid` or `refused`. */
export class Refusal {
  constructor(kind, message, hint = "") {
    Object.assign(this, { kind, message, hint });
  }
}

export function numberOf(node) {
  let number = numbers.get(node);
  if (number === undefined) {
    number = numbered.push(new WeakRef(node)) - 1;
    numbers.set(node, number);
  }
  return number;
}

export function nodeAt(number) {
  const node = numbered[number]?.deref();
  if (!node || !own(node).isConnected) throw new Refusal("stale", "it has been removed from its page");
  return node;
}

const pastFields = {
  get(form, key) {
    const member = Reflect.get(HTMLFormElement.prototype, key, form);
    return typeof member === "function" ? member.bind(form) : member;
  },
};

/** A node's own members. A form's are hidden by fields of the same name, such as `id`. */
export function own(node) {
  return node instanceof HTMLFormElement ? new Proxy(node, pastFields) : node;
}

export function shadowOf(element) {
  return own(element).shadowRoot ?? closedRoots.get(element);
}

export function childrenOf(node) {
  if (node instanceof HTMLSlotElement) {
    const assigned = node.assignedNodes();
    if (assigned.length) return assigned;
  }
  const children = [];
  for (let child = own(shadowOf(node) ?? node).firstChild; child; child = own(child).nextSibling) children.push(child);
  return children;
}

export function parentOf(node) {
  const parent = own(node).assignedSlot ?? own(node).parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent;
}

/** The node itself, and then each element around it. */
export function* lineage(node) {
  for (let at = node; at && at !== document; at = parentOf(at)) yield at;
}

export function isWithin(inner, outer) {
  return lineage(inner).some((node) => node === outer);
}

export function elementOf(node) {
  if (node === document) return document.documentElement;
  return node instanceof Element ? node : parentOf(node);
}

export function focusedElement() {
  let focused = document.activeElement;
  while (focused && shadowOf(focused)?.activeElement) focused = shadowOf(focused).activeElement;
  return focused;
}

export function tidy(text, longest) {
  const plain = (/\s\s|[^\S ]/.test(text) ? text.replace(/\s+/g, " ") : text).trim();
  return plain.length > longest ? `${plain.slice(0, longest)}…` : plain;
}

/** Resolves once a frame is out, which is when the second callback runs. A hidden page draws none. */
export function painted() {
  return new Promise((resolve) => {
    setTimeout(resolve, document.hidden ? 250 : 2000);
    requestAnimationFrame(() => requestAnimationFrame(() => resolve()));
  });
}
