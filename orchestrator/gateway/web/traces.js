// Traces in the dashboard: the list of them at #traces, and one at #trace/ID.

import { complain, fill, make, moment, pill } from "./elements.js";
import { button, icon } from "./icons.js";
import { Timeline } from "./timeline.js";

const TRACES_LISTED = 500;

function traceRow({ id, name, labels, started_at, steps, failures, ended, pinned }) {
  const marks = [!ended && pill("ready", "Live"), failures > 0 && pill("failed", `${failures} failed`), pinned && pill("control", "Pinned")];
  const about = Object.entries(labels).map((pair) => pair.join("="));
  return make(
    "li",
    {},
    make("a", { href: `#trace/${id}` }, name || id),
    make("span.facts", {}, [`${steps} steps`, ...about].join(" · ")),
    make("span.pills", {}, marks),
    moment(started_at),
  );
}

function listOfTraces(calls) {
  const [list, rest] = [make("ul.card.traces", { "aria-label": "Traces" }), make("p.quiet", { role: "status" })];
  calls.call("list_traces", { limit: TRACES_LISTED }).then(({ traces, omitted }) => {
    fill(list, traces.map(traceRow)).hidden = !traces.length;
    rest.textContent = traces.length ? omitted > 0 ? `${omitted} older ones are not listed` : "" : "There are none yet";
  }, complain);
  const lead = make("div.lead", {}, make("div", {}, make("h1", {}, "Traces"), rest));
  return { element: make("div.overview", {}, lead, list), stop() {} };
}

function oneTrace(calls, id) {
  let [after, isPinned, stop] = [0, false];
  const show = ({ pinned }) => {
    isPinned = pinned;
    pin.textContent = pinned ? "Unpin" : "Pin";
  };
  const pin = button("Pin", () => calls.call("pin_trace", { trace: id, unpin: isPinned }).then(show, complain));
  const imageOf = async (frame) => {
    const { data, mime_type } = await calls.call("get_trace_frame", { trace: id, frame });
    return `data:${mime_type};base64,${data}`;
  };
  const leading = make("a.icon", { href: "#traces", title: "All traces", "aria-label": "All traces" }, icon("back"));
  const timeline = new Timeline(id, imageOf, { leading, trailing: pin });
  calls.call("list_traces", { limit: 10_000 }).then(({ traces }) => {
    const trace = traces.find((other) => other.id === id);
    timeline.heading.textContent = trace ? trace.name || id : "There is no such trace";
    if (trace) show(trace);
  }, complain);
  stop = calls.follow("read_trace", () => ({ trace: id, after, follow: true }), (step) => {
    after = step.number;
    timeline.add(step);
    if (step.name === "removed") stop();
  });
  return { element: timeline.element, stop };
}

/** What an address shows of traces, if anything. It has an `element`, and `stop()`. */
export function traceView(calls, place) {
  if (place === "traces") return listOfTraces(calls);
  return place.startsWith("trace/") ? oneTrace(calls, place.slice("trace/".length)) : undefined;
}
