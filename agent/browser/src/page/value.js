// Writes any value of a page as JSON.

export function entry(value) {
  const around = [];
  const plain = (item) => {
    if (typeof item === "bigint" || typeof item === "symbol" || typeof item === "function") return String(item);
    if (item instanceof Error) return String(item);
    if (item instanceof Node) return (item.outerHTML ?? item.nodeValue ?? item.nodeName).slice(0, 1000);
    if (item instanceof Map) return Object.fromEntries(item);
    const isList = item instanceof Set || item instanceof NodeList || item instanceof HTMLCollection;
    return isList ? [...item] : item === window ? "[window]" : item;
  };
  const written = JSON.stringify(value, function (_, item) {
    while (around.length && around.at(-1).shown !== this) around.pop();
    if (around.some((outer) => outer.item === item)) return "[circular]";
    const shown = plain(item);
    if (typeof shown === "object" && shown) around.push({ item, shown });
    return shown;
  });
  return written ?? "null";
}
