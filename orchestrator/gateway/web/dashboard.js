// The dashboard: every box, or the one that the address names after its #.

import { nameOf } from "./boxes.js";
import { Calls } from "./calls.js";
import { Card } from "./cards.js";
import { showCreation } from "./creation.js";
import { Detail } from "./detail.js";
import { complain, fill, keepInStep, make, sentence } from "./elements.js";
import { brand, button } from "./icons.js";
import { approvalQuestion, helpQuestion } from "./questions.js";
import { themeButton } from "./theme.js";
import { traceView } from "./traces.js";

const cards = new Map();
let detail;
let tracing = { place: "" };
let isCurrent = false;
let isRenderDue = false;
let stopWatching;

const calls = new Calls(location.origin + location.pathname, {
  opened: watchBoxes,
  lost() {
    stopWatching?.();
    fill(outage, "Reconnecting to the server…");
  },
  ended(_, reason) {
    fill(
      outage,
      sentence(reason),
      " ",
      make("a", { href: "../" }, "Sign in"),
      ", or run ",
      make("code", {}, "deskbox dashboard"),
      ".",
    );
  },
});

const create = () => showCreation(calls);
const outage = make("p.outage", { role: "alert" });
const tally = make("p.quiet", { role: "status" });
const filter = make("input", {
  type: "search",
  placeholder: "Filter",
  "aria-label": "Filter the boxes",
  oninput: render,
});
const questions = make("div.questions");
const grid = make("ul.grid", { "aria-label": "Boxes" });
const empty = make("div.empty", { hidden: true });
const overview = make(
  "div.overview",
  {},
  make(
    "div.lead",
    {},
    make("div", {}, make("h1", {}, "Boxes"), tally),
    filter,
    button("New box", create, "primary", "plus"),
  ),
  grid,
  empty,
);
const main = make("main.dashboard", {}, outage, questions, overview);
const sections = [make("a", { href: "#" }, "Boxes"), make("a", { href: "#traces" }, "Traces")];
document.body.prepend(
  make("header.bar.top", {}, make("a", { href: "#" }, brand()), make("nav", {}, sections), themeButton()),
  main,
);

function watchBoxes() {
  const listed = new Set();
  const request = () => {
    listed.clear();
    return { attend: true };
  };
  stopWatching = calls.follow("watch_boxes", request, ({ change, box }) => {
    if (change === "current") {
      for (const id of cards.keys()) if (!listed.has(id)) forget(id);
      isCurrent = true;
      fill(outage);
    } else if (change === "removed") {
      forget(box.id);
    } else {
      listed.add(box.id);
      if (!cards.has(box.id)) grid.append(cards.set(box.id, new Card(calls, box.id)).get(box.id).element);
      cards.get(box.id).show(box);
    }
    // A timer, since a hidden page gets no frames and its title must still change.
    if (!isRenderDue) setTimeout(render);
    isRenderDue = true;
  });
}

function forget(id) {
  cards.get(id)?.remove();
  cards.delete(id);
}

function questionFor({ info, item }) {
  const who = make("a", { href: `#${info.id}` }, nameOf(info));
  const call = (operation, more) => calls.call(operation, { box: info.id, ...more }).catch(complain);
  if (!item.reason) return approvalQuestion(item, who, (allow) => call("decide", { id: item.id, allow }));
  const takeOver = () => {
    location.hash = info.id;
    render();
    detail.takeOver();
  };
  const dismiss = () => call("handback", { if_gone: true });
  return helpQuestion(item, who, button("Dismiss", dismiss), button("Take over", takeOver, "primary", "hand"));
}

function renderGrid(all) {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const card of cards.values()) card.element.hidden = !card.matches(words);
  const running = all.filter(({ state }) => state === "ready").length;
  tally.textContent = all.length ? `${running} of ${all.length} running` : "";
  empty.hidden = [...cards.values()].some((card) => !card.element.hidden);
  const advice = make(
    "p.quiet",
    {},
    "Start one here, or with ",
    make("code", {}, "deskbox new"),
    ". It shows up as it starts.",
  );
  fill(empty, all.length ? make("h2", {}, "No box matches") : [make("h2", {}, "No boxes yet"), advice]);
}

function renderTraces(place) {
  if (place !== tracing.place) {
    tracing.view?.stop();
    tracing.view?.element.remove();
    tracing = { place, view: traceView(calls, place) };
    if (tracing.view) main.append(tracing.view.element);
  }
  overview.hidden = Boolean(detail || tracing.view);
  for (const [index, link] of sections.entries()) link.ariaCurrent = Boolean(index) === Boolean(tracing.view);
}

function render() {
  isRenderDue = false;
  if (!isCurrent) return;
  const all = [...cards.values()].map(({ info }) => info);
  const chosen = cards.get(location.hash.slice(1))?.info;
  if (detail?.id !== chosen?.id) {
    const left = detail?.id;
    detail?.close();
    detail = chosen && new Detail(calls, chosen);
    if (detail) main.append(detail.element);
    overview.hidden = Boolean(detail);
    (detail?.element ?? cards.get(left)?.element)?.querySelector("a:not([tabindex])").focus();
  }
  detail?.show(chosen);
  renderTraces(location.hash.slice(1));
  renderGrid(all);
  const asked = all.flatMap((info) =>
    [...(info.custody?.help ?? []), ...(info.custody?.approvals ?? [])].map((item) => ({ info, item })),
  );
  // The viewer shows its own box's requests for help.
  keepInStep(
    questions,
    asked.filter(({ info, item }) => !(item.reason && info === chosen)),
    ({ item }) => item.id,
    questionFor,
  );
  document.title = `${asked.length ? `(${asked.length}) ` : ""}${chosen ? nameOf(chosen) : "Boxes"} · deskbox`;
}

addEventListener("hashchange", render);
document.addEventListener("visibilitychange", () => {
  for (const card of cards.values()) card.follow();
});
