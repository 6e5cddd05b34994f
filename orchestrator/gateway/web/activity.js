// A box's recent actions.

import { make, moment } from "./elements.js";

/** Typed text is left out, since the screen shows it unless it is a password. */
function subjectOf(kind, step, { element }) {
  if (step.secret) return `the secret ${step.secret}`;
  if (kind === "type") return /^•+$/.test(step.text) ? "a password" : `${[...step.text].length} characters`;
  if (element?.name) return `${element.role} “${element.name}”`;
  const size = step.size && `${step.size.width}×${step.size.height}`;
  const change = step.change !== "unspecified" && step.change;
  return (
    step.target ||
    step.url ||
    step.app ||
    step.script ||
    step.key ||
    step.direction ||
    (step.keys ?? step.path)?.join(" ") ||
    change ||
    size
  );
}

function outcomeOf({ report, page }) {
  const lines = report?.summary.split("\n").filter((line) => !/^(settled in|the screen changed)/.test(line));
  return page?.title || lines?.slice(0, 3).join("\n");
}

function actionRow({ step, outcome: { result = {}, error }, started_at }) {
  const [kind, request] = Object.entries(step)[0];
  const what = make("p", {}, make("b", {}, kind.replace("_", " ")), " ", subjectOf(kind, request, result));
  const outcome = error?.message ?? outcomeOf(result);
  return make(error ? "li.failed" : "li", {}, what, moment(started_at), outcome && make("p.outcome", {}, outcome));
}

export class Activity {
  element = make("ol.activity", { "aria-label": "Recent actions, the latest first" });
  #after = 0;
  #stop;

  constructor(calls, box, length) {
    const show = (event) => {
      this.#after = event.sequence;
      this.element.prepend(actionRow(event));
      this.element.children[length]?.remove();
    };
    this.follow = (isWanted) => {
      if (isWanted) this.#stop ??= calls.follow("events", () => ({ box, last: length, after: this.#after }), show);
      else this.#stop = void this.#stop?.();
    };
  }
}
