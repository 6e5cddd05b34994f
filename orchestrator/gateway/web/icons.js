// Icons, and the buttons that have them.

import { make } from "./elements.js";

const PATHS = {
  back: "M14 6l-6 6 6 6",
  clipboard: "M9 5H6v16h12V5h-3M9 3h6v4H9z",
  fit: "M4 6h16v12H4zM9 12h6M9 12l2-2M9 12l2 2M15 12l-2-2M15 12l-2 2",
  fullscreen: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  hand: "M7 4l12 7.5-5.5 1.5L11 19z",
  keyboard: "M3 7h18v11H3zM7 11h.01M10.3 11h.01M13.7 11h.01M17 11h.01M8 14.5h8",
  keys: "M5 5h14v14H5zM9 13.5l3-3 3 3",
  link: "M10 14l4-4M8.5 11.5l-2 2a3 3 0 004 4l2-2M15.5 12.5l2-2a3 3 0 00-4-4l-2 2",
  pause: "M9 6v12M15 6v12",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  remove: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  stop: "M7 7h10v10H7z",
  theme: "M19 14.5A8 8 0 019.5 5 8 8 0 1019 14.5z",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export function button(label, onclick, kind = "plain", iconName = "") {
  return make(`button.${kind}`, { type: onclick ? "button" : "submit", onclick }, iconName && icon(iconName), label);
}

export function iconButton(name, label, onclick) {
  return make("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));
}

export function brand() {
  return make("span.brand", {}, make("span.mark", {}, icon("hand")), "deskbox");
}
