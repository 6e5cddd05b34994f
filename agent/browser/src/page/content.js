// What a document shows, as plain text or as HTML.

import { childrenOf, elementOf, numberOf, own } from "./nodes.js";
import { NOT_CONTENT, roleOf, shownValue } from "./roles.js";

const LONGEST_CONTENT = 20_000_000;
const DEEPEST_TAG = 100;
const DEEPEST_CONTENT = 1000;
const KEPT_ATTRIBUTES = /^(id|class|role|aria-[a-z]+|title|alt|type|name|for|placeholder|colspan|rowspan|start|lang)$/;
const VOID = new Set(["br", "hr", "img", "input", "col", "wbr", "area", "source", "track", "embed"]);

const escaped = (text) =>
  text.replace(/[&<>"]/g, (sign) => `&${{ "&": "amp", "<": "lt", ">": "gt", '"': "quot" }[sign]};`);

function openingTag(element, tag, value) {
  const attributes = [...element.attributes]
    .filter(({ name }) => KEPT_ATTRIBUTES.test(name))
    .map(({ name, value }) => [name, value]);
  for (const name of ["href", "src"]) {
    if (typeof element[name] === "string" && /^(?!data:|javascript:)./.test(element[name]))
      attributes.push([name, element[name]]);
  }
  if (value) attributes.push(["value", value]);
  if (element.checked === true) attributes.push(["checked", ""]);
  return `<${tag}${attributes.map(([name, text]) => ` ${name}="${escaped(text)}"`).join("")}>`;
}

/** Pieces of text, with a frame's number where its content belongs, and whether a limit cut them short. */
export function contentBelow(root, asHtml) {
  const parts = [];
  let [text, last, length, isCut] = ["", "\n", 0, false];
  let gap = "";
  const write = (piece) => {
    if (!piece) return;
    text += (last === "\n" ? "" : gap) + piece;
    [last, gap, length] = [piece.at(-1), "", length + piece.length];
  };
  // The widest of the gaps that meet is kept.
  const separate = (by) => {
    if (!asHtml && " \t\n".indexOf(by) >= " \t\n".indexOf(gap)) gap = by;
  };
  const writeText = (data, style) => {
    if (style.visibility !== "visible") return;
    if (style.whiteSpaceCollapse !== "collapse") return write(asHtml ? escaped(data) : data);
    const collapsed = data.replace(/[ \t\r\n]+/g, " ");
    if (asHtml) return write(escaped(collapsed));
    if (collapsed.startsWith(" ")) separate(" ");
    write(collapsed.trim());
    if (collapsed.endsWith(" ")) separate(" ");
  };
  const visit = (node, outerStyle, depth) => {
    isCut ||= length > LONGEST_CONTENT || depth > DEEPEST_CONTENT;
    if (length > LONGEST_CONTENT || depth > DEEPEST_CONTENT) return;
    if (node instanceof Text) return writeText(node.data, outerStyle);
    if (!(node instanceof Element)) return;
    const [element, style] = [own(node), getComputedStyle(node)];
    const [tag, display] = [element.localName, style.display];
    if (NOT_CONTENT.has(tag) || tag === "svg" || display === "none") return;
    const edge = display === "table-cell" ? "\t" : tag === "br" || !/^(inline|contents)/.test(display) ? "\n" : "";
    if (edge) separate(edge);
    const isField = tag === "input" || tag === "textarea" || tag === "select";
    const value = isField ? shownValue(node, roleOf(node)) : "";
    const hasTag = asHtml && depth < DEEPEST_TAG && !["html", "body", "slot", "iframe", "frame"].includes(tag);
    if (hasTag) write(openingTag(element, tag, tag === "input" && value));
    if (tag === "iframe" || tag === "frame") {
      parts.push(asHtml ? text : `${text}\n`, numberOf(node));
      [text, last] = ["", " "];
      separate("\n");
    } else if (isField) {
      separate(" ");
      if (!asHtml || tag !== "input") write(asHtml ? escaped(value) : value);
      separate(" ");
    } else {
      const isFolded = tag === "details" && !element.open;
      for (const child of childrenOf(node)) {
        if (!isFolded || own(child).localName === "summary") visit(child, style, depth + 1);
      }
    }
    if (hasTag && !VOID.has(tag)) write(`</${tag}>`);
    if (edge) separate(edge);
  };
  const top = elementOf(root);
  if (top) visit(top, getComputedStyle(top), 0);
  return [[...parts, text], isCut];
}
