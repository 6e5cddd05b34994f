// What an element is, what it is called and how it stands.

import { childrenOf, isWithin, lineage, own, tidy } from "./nodes.js";

export const LONGEST_NAME = 200;
const LONGEST_VALUE = 10_000;
const LONGEST_LABEL = 80;
const FIELDS = "input:not([type=hidden]),select,textarea";
const PASSWORD_MASK = "********";

const words = (text) => new Set(text.split(" "));
const pairs = (text) => new Map(text.split(" ").map((pair) => pair.split(":")));

const ROLE_OF_TAG = pairs(
  "button:button summary:button textarea:textbox h1:heading h2:heading h3:heading h4:heading h5:heading h6:heading " +
    "img:image svg:image canvas:image video:video audio:audio iframe:frame frame:frame nav:navigation main:main " +
    "aside:complementary dialog:dialog fieldset:group form:form section:region table:table tr:row option:option " +
    "progress:progressbar meter:meter output:status search:search",
);
const ROLE_OF_INPUT = pairs(
  "button:button submit:button reset:button image:button checkbox:checkbox radio:radio range:slider " +
    "number:spinbutton search:searchbox file:file",
);
export const NAMED_BY_CONTENT = words(
  "button link clickable heading tab menuitem menuitemcheckbox menuitemradio option checkbox radio switch treeitem " +
    "gridcell tooltip",
);
/** Without a name, these say nothing. */
export const NEEDS_NAME = words("image form region group article");
const OTHER_ROLES = words(
  "textbox searchbox combobox listbox slider spinbutton progressbar meter menu menubar tablist tabpanel tree grid " +
    "treegrid table row radiogroup toolbar dialog alertdialog alert status log navigation main banner contentinfo " +
    "complementary search",
);
export const NOT_CONTENT = words("script style noscript template head datalist");
export const SET_WHOLE = new Map([
  ["date", "2030-12-31"],
  ["time", "23:59"],
  ["datetime-local", "2030-12-31T23:59"],
  ["month", "2030-12"],
  ["week", "2030-W52"],
  ["color", "#ff8800"],
  ["range", "50"],
]);
/** A field stays a password's when its page offers to show it. */
const secrets = new WeakSet();
/** Some pages show it in a new field, which is known by its value. */
const secretValues = new Set();
const SHORTEST_SECRET = 4;

export function isSecret(element) {
  if (!(element instanceof HTMLInputElement)) return false;
  if (element.type === "password" || /password/.test(element.autocomplete)) secrets.add(element);
  if (secretValues.has(element.value)) secrets.add(element);
  else if (secrets.has(element) && element.value.length >= SHORTEST_SECRET) secretValues.add(element.value);
  return secrets.has(element) || getComputedStyle(element).webkitTextSecurity !== "none";
}

export function roleOfTag(element, tag) {
  if (tag === "a") return element.hasAttribute("href") ? "link" : undefined;
  if (tag === "input") return ROLE_OF_INPUT.get(element.type) ?? "textbox";
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  return ROLE_OF_TAG.get(tag);
}

export function roleOf(node) {
  const element = own(node);
  const native = roleOfTag(element, element.localName);
  if (native === "frame" || native === "file") return native;
  for (const written of element.getAttribute("role")?.toLowerCase().split(/\s+/) ?? []) {
    const role = written === "img" ? "image" : written;
    if (NAMED_BY_CONTENT.has(role) || NEEDS_NAME.has(role) || OTHER_ROLES.has(role)) return role;
    if ((role === "none" || role === "presentation") && element.tabIndex < 0) return undefined;
  }
  if (element.isContentEditable && !own(element.parentNode).isContentEditable) return "textbox";
  if (native) return native;
  const listens = element.hasAttribute("onclick") || element.getAttribute("draggable") === "true";
  return listens && node !== document.body ? "clickable" : undefined;
}

/** The text that an element shows, without what its fields hold. */
export function textOf(node, depth = 0) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || depth > 30) return "";
  const element = own(node);
  if (NOT_CONTENT.has(element.localName) || element.matches("input,select,textarea")) return "";
  const display = getComputedStyle(node).display;
  if (depth && (display === "none" || element.ariaHidden === "true")) return "";
  const text =
    element.ariaLabel ||
    element.alt ||
    childrenOf(node)
      .map((child) => textOf(child, depth + 1))
      .join("");
  return display === "inline" ? text : ` ${text} `;
}

/** The name that the author gave, apart from the element's content. */
export function givenName(node, tag) {
  const element = own(node);
  const joined = (labels) => labels && tidy([...labels].map((label) => textOf(label)).join(" "), LONGEST_NAME);
  const name =
    (element.hasAttribute("aria-labelledby") && joined(element.ariaLabelledByElements)) ||
    element.getAttribute("aria-label") ||
    (tag !== "a" && joined(element.labels));
  if (name) return tidy(name, LONGEST_NAME);
  if (tag === "img") return tidy(element.alt, LONGEST_NAME);
  if (tag === "option") return element.label;
  if (tag === "input" && ROLE_OF_INPUT.get(element.type) === "button") {
    return tidy(element.alt || element.value || { submit: "Submit", reset: "Reset" }[element.type] || "", LONGEST_NAME);
  }
  const caption = { fieldset: "legend", table: "caption", svg: "title" }[tag];
  return caption ? tidy(element.querySelector(`:scope > ${caption}`)?.textContent ?? "", LONGEST_NAME) : "";
}

/** An editor's paragraphs are its lines, where `innerText` would leave a blank one between them. */
function linesOf(element) {
  const isParagraph = (child) => child instanceof HTMLParagraphElement;
  if (!element.firstChild || ![...element.childNodes].every(isParagraph)) return element.innerText ?? "";
  return [...element.children].map((line) => line.innerText.replace(/\n$/, "")).join("\n");
}

/** The text in the smallest box that holds this field and no other, on whichever side that stands. */
export function textAround(field) {
  for (const around of lineage(field).drop(1).take(3)) {
    if (own(around).querySelectorAll(FIELDS).length > 1) break;
    const all = childrenOf(around);
    const at = all.findIndex((child) => isWithin(field, child));
    const [before, after] = [all.slice(0, at).reverse(), all.slice(at + 1)];
    const followsIt = field.type === "checkbox" || field.type === "radio";
    const beside = (followsIt ? [...after, ...before] : [...before, ...after]).filter(
      (child) => !(child instanceof Element && own(child).matches("a,button")),
    );
    const text = beside
      .values()
      .map((child) => tidy(textOf(child, 1), LONGEST_NAME))
      .find(Boolean);
    if (text) return text.length <= LONGEST_LABEL ? text : "";
  }
  return "";
}

/** What a field holds, even if it is a password. */
export function heldBy(node, role) {
  const element = own(node);
  if (node instanceof HTMLSelectElement) return [...node.selectedOptions].map((option) => option.label).join(", ");
  if (role === "file") return [...node.files].map((file) => file.name).join(", ");
  if (NAMED_BY_CONTENT.has(role)) return "";
  if (element.matches("input,textarea,progress,meter")) return String(element.value);
  if (element.ariaValueNow !== null) return element.ariaValueNow;
  return role === "textbox" || role === "searchbox" || role === "combobox" ? linesOf(element).trim() : "";
}

export function shownValue(node, role) {
  const held = heldBy(node, role).slice(0, LONGEST_VALUE);
  return isSecret(node) && held ? PASSWORD_MASK : held;
}

export function isDisabled(node) {
  return lineage(node).some(
    (at) => at instanceof Element && own(at).matches("[aria-disabled=true], :disabled:not(fieldset)"),
  );
}

/** Links and headings are most of a large page, so those without ARIA take a short way. */
export function statesOf(node, tag, role, hasAria) {
  if (role === "heading") return hasAria && node.ariaLevel ? `h${node.ariaLevel}` : /^h\d$/.test(tag) ? tag : "";
  if (role === "link" && !hasAria) return "";
  const element = own(node);
  const states = [];
  const add = (state, holds) => holds && states.push(state);
  const isNativeBox = tag === "input" && (element.type === "checkbox" || element.type === "radio");
  const checked = isNativeBox ? (element.indeterminate ? "mixed" : String(element.checked)) : element.ariaChecked;
  const expanded = tag === "summary" ? String(element.parentNode.open) : element.ariaExpanded;
  add(element.type, tag === "input" && SET_WHOLE.has(element.type) && role !== "slider");
  add("password", isSecret(node));
  add("editable", role === "combobox" && (tag === "input" || tag === "textarea" || element.isContentEditable));
  add("multiple", element.multiple === true || element.ariaMultiSelectable === "true");
  add("checked", checked === "true");
  add("mixed", checked === "mixed");
  add("pressed", element.ariaPressed === "true");
  add("unpressed", element.ariaPressed === "false");
  add("selected", tag === "option" ? element.selected : element.ariaSelected === "true");
  add("current", element.ariaCurrent && element.ariaCurrent !== "false");
  add("expanded", expanded === "true");
  add("collapsed", expanded === "false");
  add("required", element.required === true || element.ariaRequired === "true");
  add("invalid", element.ariaInvalid === "true" || (element.willValidate && element.matches(":user-invalid")));
  add("readonly", element.readOnly === true || element.ariaReadOnly === "true");
  add("disabled", element.matches(":disabled, [aria-disabled=true], [aria-disabled=true] *"));
  return states.join(" ");
}

/** For a message, such as `dialog "Cookies"` or `div#banner "We use cookies"`. */
export function mention(node) {
  const element = own(node);
  const name = givenName(node, element.localName) || tidy(textOf(node), 60);
  const [firstClass] = element.classList;
  const mark = element.id ? `#${element.id}` : firstClass ? `.${firstClass}` : "";
  return `${roleOf(node) ?? tidy(element.localName + mark, 60)}${name && ` ${JSON.stringify(name)}`}`;
}
