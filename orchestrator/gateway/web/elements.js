// Building the page. Nothing here parses markup, so whatever comes from a box stays text.

const TOAST_MILLISECONDS = 6000;

/** An element from `tag.class.class`. A property that starts with `aria-` or `data-`, or is `role`, is an attribute. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (/^(aria-|data-|role$)/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replaces an element's children, and leaves out those that are false or absent. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** Gives `parent` a child for each item. Those that it has already stay, and so keep their focus and their state. */
export function keepInStep(parent, items, keyOf, create) {
  const keys = new Set(items.map(keyOf));
  for (const child of [...parent.children]) if (!keys.has(child.dataset.key)) child.remove();
  const known = new Set([...parent.children].map((child) => child.dataset.key));
  for (const item of items.filter((item) => !known.has(keyOf(item)))) {
    const child = create(item);
    child.dataset.key = keyOf(item);
    parent.append(child);
  }
}

const toasts = make("div.toasts", { role: "status" });
document.body.append(toasts);

export function toast(text) {
  const shown = make("p", {}, text);
  fill(toasts, [...toasts.children].filter((other) => other.textContent !== text).slice(-2), shown);
  setTimeout(() => shown.remove(), TOAST_MILLISECONDS);
}

export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

export function complain(error) {
  toast(sentence(error.message));
}

/** A modal dialog, which is removed when it closes. */
export function showDialog(title, ...children) {
  const dialog = make(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    make("h2", {}, title),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that never navigates. It does without the submit event, which a sandboxed frame withholds. */
export function form(selector, submit, ...children) {
  const send = (event) => {
    event.preventDefault();
    if (element.reportValidity()) submit(new FormData(element));
  };
  const element = make(`form${selector}`, { onsubmit: send }, ...children);
  element.addEventListener("click", (event) => event.target.closest("button[type=submit]") && send(event));
  return element;
}

export function field(label, control) {
  return make("label.field", {}, make("span", {}, label), control);
}

function span(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, min: 60 }).find(([, size]) => seconds >= size * 0.99) ?? [
    "s",
    1,
  ];
  return `${Math.round(seconds / size)} ${unit}`;
}

function retell(element) {
  const ahead = Date.parse(element.dateTime) - Date.now();
  const text = element.dataset.tense === "future" ? `in ${span(ahead)}` : ahead > -5000 ? "now" : `${span(-ahead)} ago`;
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/** A moment, told from now and kept so. */
export function moment(dateTime, tense = "past") {
  return retell(make("time", { dateTime, title: new Date(dateTime).toLocaleString(), "data-tense": tense }));
}

setInterval(() => document.hidden || document.querySelectorAll("time").forEach(retell), 1000);

export function pill(kind, text) {
  return make("span.pill", { "data-kind": kind }, text);
}

/** What a browser's storage holds, where the page may have one. */
export function remembered(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(`deskbox-${key}`, value);
    return window[storage].getItem(`deskbox-${key}`);
  } catch {
    return value ?? null;
  }
}
