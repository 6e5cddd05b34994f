// A trace: its steps in a list, and beside them the screen as it was last seen at the chosen one.

import { fill, make, pill } from "./elements.js";

const millisecondsOf = (duration) => Number.parseFloat(duration ?? 0) * (/ms$/.test(duration) ? 1 : 1000);

function clockOf(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  return `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
}

function lengthOf(duration) {
  const milliseconds = millisecondsOf(duration);
  return milliseconds < 1000 ? `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

function section(title, value) {
  const isEmpty = !value || Object.keys(value).length === 0;
  return !isEmpty && make("section", {}, make("h3", {}, title), make("pre", {}, JSON.stringify(value, null, 2)));
}

export class Timeline {
  #steps = [];
  #chosen = -1;
  #followsEnd = true;
  #imageOf;
  #list = make("ol.steps", { role: "listbox", tabIndex: 0, "aria-label": "Steps", onkeydown: (event) => this.#move(event) });
  #image = make("img", { alt: "The screen", hidden: true });
  #caption = make("figcaption.quiet");
  #facts = make("div.step-facts");
  #tally = make("span.quiet", { role: "status" });
  #slider = make("input", {
    type: "range",
    min: 0,
    max: 0,
    "aria-label": "Step",
    oninput: () => this.choose(this.#slider.valueAsNumber),
  });

  /** `imageOf(frame)` resolves with an address for it. `leading` and `trailing` go in the bar. */
  constructor(title, imageOf, { leading, trailing } = {}) {
    this.#imageOf = imageOf;
    this.heading = make("h1", {}, title);
    const bar = make("header.bar", {}, leading, this.heading, this.#tally, make("span.tools", {}, trailing));
    const screen = make("figure", {}, this.#image, this.#caption, this.#slider);
    this.element = make("div.timeline", {}, bar, this.#list, make("div.moment", { tabIndex: 0 }, screen, this.#facts));
  }

  add(step) {
    const index = this.#steps.length;
    const seen = step.frames.length ? step : this.#steps.at(-1)?.seen;
    const since = Date.parse(step.started_at) - Date.parse((this.#steps[0] ?? step).started_at);
    const failures = (this.#steps.at(-1)?.failures ?? 0) + Number(Boolean(step.error));
    this.#steps.push({ ...step, seen, failures });
    const outcome = step.error?.message ?? step.outcome;
    const row = make(
      `li.${step.kind}${step.error ? ".failed" : ""}`,
      { role: "option", id: `step-${step.number}`, onclick: () => this.choose(index) },
      make("span.clock", {}, clockOf(since)),
      make("p", {}, make("b", {}, step.name.replaceAll("_", " ")), " ", step.subject),
      step.frames.length > 0 ? pill("control", "frame") : make("span.clock", {}, step.duration && lengthOf(step.duration)),
      outcome && make("p.outcome", {}, outcome.split("\n")[0]),
    );
    this.#list.append(row);
    this.#slider.max = index;
    this.#tally.textContent = `${index + 1} steps${failures ? `, ${failures} failed` : ""}`;
    // Many steps arrive at once, and only the last of them need be shown.
    if (this.#followsEnd) setTimeout(() => this.#followsEnd && index === this.#steps.length - 1 && this.choose(index));
  }

  choose(index) {
    const step = this.#steps[index];
    if (!step) return;
    this.#list.children[this.#chosen]?.removeAttribute("aria-selected");
    [this.#chosen, this.#followsEnd, this.#slider.value] = [index, index === this.#steps.length - 1, index];
    const row = this.#list.children[index];
    row.setAttribute("aria-selected", true);
    row.scrollIntoView({ block: "nearest" });
    this.#list.setAttribute("aria-activedescendant", row.id);
    const about = [new Date(step.started_at).toLocaleString(), step.duration && lengthOf(step.duration), step.caller && `by ${step.caller}`];
    fill(
      this.#facts,
      make("h2", {}, `${step.number}. ${step.name.replaceAll("_", " ")} `, make("span.quiet", {}, about.filter(Boolean).join(" · "))),
      make(step.error ? "p.problem" : "p", {}, step.error?.message ?? (step.outcome || (step.kind !== "call" && step.subject))),
      section("Arguments", step.arguments),
      section("Result", step.result),
    );
    this.#showScreen(step, index);
  }

  async #showScreen({ seen, number }, index) {
    const address = seen && (await this.#imageOf(seen.frames.at(-1)).catch(() => {}));
    if (index !== this.#chosen) return;
    this.#image.hidden = !address;
    if (address) this.#image.src = address;
    const when = seen?.number === number ? "The screen at this step" : `The screen as it was last seen, at step ${seen?.number}`;
    this.#caption.textContent = address ? when : "No screenshot had been taken yet";
  }

  #move(event) {
    const [at, end] = [this.#chosen, this.#steps.length - 1];
    const index = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 10, PageDown: at + 10, Home: 0, End: end }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    this.choose(Math.max(0, Math.min(index, end)));
  }
}
