// One box in the dashboard: its live screen, its actions and its facts.

import { Activity } from "./activity.js";
import { Lifecycle, sizeOf } from "./boxes.js";
import { complain, field, fill, make, moment, remembered, showDialog } from "./elements.js";
import { button, icon, iconButton } from "./icons.js";
import { Viewer } from "./viewer.js";

const ACTIONS_IN_DETAIL = 100;

export class Detail {
  #facts = make("dl");
  #calls;
  #viewer;
  #activity;
  #lifecycle;
  #isTakingOver = false;
  #takeover;

  constructor(calls, { id, custody }) {
    [this.id, this.#calls] = [id, calls];
    [this.#activity, this.#lifecycle] = [new Activity(calls, id, ACTIONS_IN_DETAIL), new Lifecycle(calls)];
    this.#viewer = new Viewer({
      leading: make("a.icon", { href: "#", title: "All boxes", "aria-label": "All boxes" }, icon("back")),
      trailing: iconButton("link", "Share a link for watching", () => this.#share().catch(complain)),
      takeOver: () => this.takeOver(),
      reclaim: () => calls.call("handback", { box: id }).catch(complain),
      changed: (status) => {
        this.screen = status?.screen ?? this.screen;
        if (status?.in_control) remembered("sessionStorage", `takeover-${id}`, status.takeover.id);
      },
    });
    const about = make(
      "section",
      {},
      make("div.heading", {}, make("h2", {}, "Box"), this.#lifecycle.element),
      this.#facts,
    );
    const actions = make(
      "section.grows",
      { tabIndex: 0 },
      make("div.heading", {}, make("h2", {}, "Recent actions"), make("a", { href: `#trace/${id}` }, "Trace")),
      this.#activity.element,
    );
    this.element = make("div.detail", {}, this.#viewer.element, make("aside", {}, about, actions));
    this.screen = custody?.help[0]?.screen ?? 0;
    // A takeover outlasts a visit to another box, and a reload.
    const isOurs = custody?.takeover && custody.takeover.id === remembered("sessionStorage", `takeover-${id}`);
    if (isOurs) this.#viewer.open(remembered("sessionStorage", `control-${id}`));
    else this.#watch();
  }

  async #watch() {
    try {
      const { url } = await this.#calls.call("view", { box: this.id, screen: this.screen, ttl: "8h" });
      if (this.element.isConnected && !this.#isTakingOver) this.#viewer.open(url);
    } catch ({ message }) {
      this.#viewer.end(message);
    }
  }

  async takeOver() {
    this.#isTakingOver = true;
    try {
      const { url } = await this.#calls.call("takeover", { box: this.id, screen: this.screen });
      remembered("sessionStorage", `control-${this.id}`, url);
      if (this.element.isConnected) this.#viewer.open(url);
    } catch (error) {
      complain(error);
      this.#isTakingOver = false;
      this.#watch();
    }
  }

  async #share() {
    const { url, expires_at } = await this.#calls.call("view", { box: this.id, screen: this.screen });
    const input = make("input", { value: url, readOnly: true });
    const terms = make(
      "p.quiet",
      {},
      "Whoever has it can watch this box, and nothing else. It ends ",
      moment(expires_at, "future"),
      ".",
    );
    const dialog = showDialog(
      "Share",
      field("Link", input),
      terms,
      make(
        "div.buttons",
        {},
        button("Close", () => dialog.close()),
      ),
    );
    input.select();
  }

  show(info) {
    // The control link would end sooner than one for watching.
    if (this.#takeover && !info.custody?.takeover) {
      this.#isTakingOver = false;
      this.#watch();
    }
    this.#takeover = info.custody?.takeover;
    this.#activity.follow(info.state === "ready");
    this.#lifecycle.show(info);
    const facts = {
      Id: info.id,
      Failure: info.failure,
      Runtime: info.runtime,
      Screen: sizeOf(info),
      Network: info.spec.allow_domains.join(", ") || info.spec.network,
      Approval: info.spec.approve.join(", "),
      "Leased to": info.custody?.leases.map(({ holder, screen }) => `${holder} (screen ${screen})`).join(", "),
      Created: moment(info.created_at),
      Ends: info.expires_at && moment(info.expires_at, "future"),
      Labels: Object.entries(info.labels)
        .map((pair) => pair.join("="))
        .join(", "),
      Warnings: info.warnings.join("; "),
    };
    const given = Object.entries(facts).filter(([, value]) => value);
    fill(
      this.#facts,
      given.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]),
    );
  }

  close() {
    this.#viewer.close();
    this.#activity.follow(false);
    this.element.remove();
  }
}
