// What a box is waiting for from a person.

import { make, moment } from "./elements.js";
import { button } from "./icons.js";

export function helpQuestion(wanted, who, ...controls) {
  const heading = make("h3", {}, who, " asks for help ", moment(wanted.asked_at));
  return make(
    "div.question",
    { role: "alert" },
    make("div", {}, heading, make("p", {}, wanted.reason)),
    make("div.buttons", {}, ...controls),
  );
}

/** Characters that hide or reorder text would let a call look like another. */
function plainly(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0).toString(16)}}`);
}

export function approvalQuestion(approval, who, decide) {
  const heading = make(
    "h3",
    {},
    who,
    " waits for approval ",
    make("span", {}, "refused ", moment(approval.expires_at, "future")),
  );
  const call = make("pre", { tabIndex: 0 }, make("b", {}, approval.operation), " ", plainly(approval.arguments));
  // The next question moves up under the pointer, and a double click must not allow that one too.
  const allow = ({ detail }) => detail < 2 && decide(true);
  const buttons = [button("Deny", () => decide(false)), button("Allow", allow, "primary")];
  return make("div.question", { role: "alert" }, make("div", {}, heading, call), make("div.buttons", {}, buttons));
}
