// The page at `/`. It trades a token for a link to the dashboard, and keeps nothing.

import { field, form, make, sentence } from "./elements.js";
import { brand, button } from "./icons.js";

const token = make("input", { type: "password", required: true, autocomplete: "off" });
const problem = make("p.problem", { role: "alert" });

async function signIn() {
  try {
    const answer = await fetch("v1/dashboard", {
      method: "POST",
      headers: { authorization: `Bearer ${token.value.trim()}` },
    });
    const { url, message } = await answer.json();
    if (url) location.assign(url);
    else problem.textContent = sentence(message);
  } catch {
    problem.textContent = "The server cannot be reached, or that is no token.";
  }
}

const advice = make(
  "p.quiet",
  {},
  "Or run ",
  make("code", {}, "deskbox dashboard"),
  ", which prints a link that needs no token.",
);
const card = form(
  ".card",
  signIn,
  brand(),
  make("h1", {}, "Sign in"),
  field("Token", token),
  problem,
  button("Open the dashboard", null, "primary"),
  advice,
);
document.body.prepend(make("main.centred", {}, card));
token.focus();
