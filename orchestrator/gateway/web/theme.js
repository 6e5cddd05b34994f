// Light or dark: as the system has it, until the person chooses.

import { remembered } from "./elements.js";
import { iconButton } from "./icons.js";

export function setTheme(theme) {
  document.documentElement.style.colorScheme = ["light", "dark"].includes(theme) ? theme : "";
}

setTheme(remembered("localStorage", "theme"));

export function themeButton() {
  return iconButton("theme", "Switch between light and dark", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (document.documentElement.style.colorScheme || system) === "dark" ? "light" : "dark";
    setTheme(remembered("localStorage", "theme", next === system ? "" : next));
  });
}
