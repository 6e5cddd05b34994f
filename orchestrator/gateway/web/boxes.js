// What the dashboard says about a box, and does to one, wherever it shows it.

import { complain, form, make, pill, showDialog } from "./elements.js";
import { button, iconButton } from "./icons.js";

const STATES = { starting: "Starting", ready: "Running", paused: "Paused", stopped: "Stopped", failed: "Failed" };

export const nameOf = (info) => info.name || info.id;
export const sizeOf = ({ spec: { size } }) => `${size.width}×${size.height}`;

export function pillsOf({ state, custody = {} }) {
  return [
    pill(state, STATES[state]),
    custody.help?.length > 0 && pill("attention", "Needs help"),
    custody.approvals?.length > 0 && pill("attention", "Needs approval"),
    custody.takeover && pill("control", "Taken over"),
    custody.leases?.length > 0 && pill("stopped", "Leased"),
    custody.recording?.length > 0 && pill("failed", "Recording"),
  ];
}

function confirmRemoval(calls, info) {
  const remove = () => {
    calls.call("remove_box", { box: info.id }).catch(complain);
    dialog.close();
  };
  const buttons = make(
    "div.buttons",
    {},
    button("Cancel", () => dialog.close()),
    button("Remove", null, "danger"),
  );
  const warning = make("p.quiet", {}, "Its programs end and its files are deleted. This cannot be undone.");
  const dialog = showDialog(`Remove ${nameOf(info)}?`, form("", remove, warning, buttons));
}

/** The buttons stay the same elements as the state changes, so that they keep the focus. */
export class Lifecycle {
  #info;

  constructor(calls) {
    const run = (operation) => calls.call(operation, { box: this.#info.id }).catch(complain);
    this.toggle = iconButton("pause", "Pause", () => run(this.#info.state === "ready" ? "pause_box" : "resume_box"));
    this.stop = iconButton("stop", "Stop", () => run("stop_box"));
    this.remove = iconButton("remove", "Remove", () => confirmRemoval(calls, this.#info));
    this.element = make("span.tools", {}, this.toggle, this.stop, this.remove);
  }

  show(info) {
    this.#info = info;
    const model = info.state === "ready" ? iconButton("pause", "Pause") : iconButton("play", "Resume");
    this.toggle.replaceChildren(model.firstChild);
    this.toggle.title = model.title;
    for (const each of this.element.children) each.ariaLabel = `${each.title} ${nameOf(info)}`;
        const can = (capability) => info.capabilities.includes(capability);
    this.toggle.disabled = info.state === "starting" || (info.state === "ready" && !can("pause"));
    this.stop.disabled = !["ready", "paused"].includes(info.state) || !can("stop");
}
}
