// One box's screen, with the controls that its link has the right to.

import { Clipboards } from "./clipboard.js";
import { field, fill, form, keepInStep, make, moment, pill, sentence, showDialog, toast } from "./elements.js";
import { button, iconButton } from "./icons.js";
import { Keys, LEAVING_KEY } from "./keys.js";
import { Picture, unpack } from "./picture.js";
import { Pointer } from "./pointer.js";
import { approvalQuestion, helpQuestion } from "./questions.js";
import { Line } from "./socket.js";

/** Those that a phone lacks, or that a browser keeps for itself. */
const SPECIAL_KEYS =
  "Escape Tab Enter Backspace Left Up Down Right Ctrl+A Ctrl+C Ctrl+V Ctrl+L Ctrl+T Ctrl+W Ctrl+Tab Alt+Tab Alt+F4 F8";
const RESTING = { starting: "is starting", paused: "is paused", stopped: "is stopped", failed: "has failed" };

export class Viewer {
  #picture = new Picture();
  #ending = new AbortController();
  #clipboards = new Clipboards((input) => this.#sendInput(input), this.#ending.signal);
  #keys = new Keys(
    (input) => this.#sendInput(input),
    this.#clipboards,
    () => this.#handBack.focus(),
  );
  #pointer = new Pointer(
    this.#picture,
    this.#keys,
    (input) => this.#sendInput(input),
    () => this.#inControl,
  );
  #name = make("h1");
  #pills = make("span.pills", { role: "status" });
  #screens = make("select", { "aria-label": "Screen", hidden: true, onchange: () => this.#showScreen() });
  #questions = make("div.questions");
  #veil = make("div.veil", { hidden: true });
  #foot = make("p.foot");
  #takeOver = button("Take over", () => this.#ask("takeOver", { take_over: true }), "primary", "hand");
  #handBack = button("Hand back", () => this.#giveBack(), "primary");
  #reclaim = button("End takeover", () => this.#owner.reclaim());
  #controls = make(
    "span.controls",
    {},
    iconButton("keyboard", "Keyboard", () => this.#keys.field.focus()),
    iconButton("keys", "Special keys", () => this.#showKeys()),
    iconButton("clipboard", "Clipboard", () => this.#clipboards.show()),
  );
  #owner;
  #line;
  #link;
  #password = "";
  #status;
  #screen;
  #undrawn = 0;

  /**
   * `owner` may have `leading` and `trailing` elements for the bar, and `changed(status)`.
   * With `takeOver()` and `reclaim()`, it has rights beyond the link's.
   */
  constructor(owner = {}) {
    this.#owner = owner;
    const fit = iconButton("fit", "Actual size", () => fit.setAttribute("aria-pressed", !this.#picture.toggleFit()));
    fit.setAttribute("aria-pressed", false);
    const whole = document.fullscreenEnabled && iconButton("fullscreen", "Full screen", () => this.#toggleFullScreen());
    const tools = make("span.tools", {}, this.#screens, this.#controls, fit, whole, owner.trailing);
    const deeds = make("span.deeds", {}, this.#reclaim, this.#takeOver, this.#handBack);
    this.#picture.glass.append(this.#keys.field);
    this.element = make(
      "section.viewer",
      {},
      make("header.bar", {}, make("span.title", {}, owner.leading, this.#name, this.#pills), tools, deeds),
      this.#questions,
      make("div.theatre", {}, this.#picture.stage, this.#veil),
      this.#foot,
    );
    document.addEventListener("visibilitychange", () => this.#acknowledge(0), { signal: this.#ending.signal });
    this.#show(undefined);
  }

  get #inControl() {
    return Boolean(this.#status?.in_control);
  }

  open(link) {
    this.#line?.close();
    this.#link = link;
    this.#cover("Connecting…");
    this.#line = new Line(link, "screen", {
      opened: () => this.#line.send({ hello: { password: this.#password, screen: this.#screen } }),
      received: (data) => (typeof data === "string" ? this.#hear(JSON.parse(data)) : this.#draw(unpack(data))),
      lost: () => {
        this.#show(undefined);
        this.#cover("Reconnecting…");
      },
      ended: (status, reason) => (status === 401 ? this.#askForPassword(reason) : this.end(reason)),
    });
  }

  end(reason) {
    this.#line?.close();
    this.#show(undefined);
    this.#cover(sentence(reason));
  }

  close() {
    this.#line?.close();
    this.#ending.abort();
  }

  #hear({ status, problem }) {
    if (problem) toast(sentence(problem));
    if (status) this.#show(status);
  }

  async #draw(update) {
    if (update.screens) {
      fill(
        this.#screens,
        update.screens.map((value) => make("option", { value }, `Screen ${value}`)),
      );
      this.#screens.value = this.#screen;
      this.#screens.hidden = update.screens.length < 2;
    }
    if (update.clipboard) this.#clipboards.copied(update.clipboard);
    this.#hear(update);
    await this.#picture.draw(update);
    if (update.size && this.#status?.state === "ready") this.#cover();
    this.#acknowledge(1);
  }

  /** A hidden page asks for no more. */
  #acknowledge(count) {
    for (this.#undrawn += count; this.#undrawn > 0 && !document.hidden; this.#undrawn--)
      this.#line.send({ drawn: true });
  }

  #sendInput(input) {
    if (!this.#inControl) return;
    if (input.press || input.up || input.down) this.#clipboards.lastDeed = performance.now();
    this.#line.send({ input });
  }

  #showScreen() {
    this.#keys.releaseAll();
    this.#line.send({ screen: Number(this.#screens.value) });
  }

  #ask(right, message) {
    if (this.#owner[right]) this.#owner[right]();
    else this.#line.send(message);
  }

  #cover(...children) {
    this.#veil.hidden = !children.length;
    fill(this.#veil, make("div", { role: "status" }, children));
  }

  #askForPassword(reason) {
    const input = make("input", { type: "password", required: true, autocomplete: "off" });
    const retry = () => {
      this.#password = input.value;
      this.open(this.#link);
    };
    const problem = make(this.#password ? "p.problem" : "p", {}, sentence(reason));
    this.#cover(form("", retry, problem, field("Password", input), button("Open", null, "primary")));
    input.focus();
  }

  /** Without a status, the connection is down. */
  #show(status) {
    const hadControl = this.#inControl;
    this.#status = status;
    const { takeover, help = [], approval, state } = status ?? {};
    if (status) [this.#screen, this.#name.textContent] = [status.screen, status.name || status.id];
    if (RESTING[state]) this.#cover(`The box ${RESTING[state]}.`);
    const isReady = state === "ready";
    const isFree = !takeover || (takeover.away_since && !this.#inControl);
    const mayTakeOver = this.#owner.takeOver || (status?.may_help && help.length > 0);
    this.#takeOver.hidden = !(isReady && isFree && mayTakeOver);
    this.#reclaim.hidden = !(isReady && takeover && !this.#inControl && this.#owner.reclaim);
    this.#handBack.hidden = this.#controls.hidden = this.#keys.field.disabled = !this.#inControl;
    this.element.dataset.control = this.#inControl ? (takeover.shared ? "shared" : "exclusive") : "none";
    fill(this.#pills, status && this.#describeCustody(status), status?.recording && pill("failed", "Recording"));
    fill(this.#foot, status && this.#describeRights(status));
    const decide = (allow) => this.#line.send({ allow });
    const asked = (item) => (item.reason ? helpQuestion(item, "A program") : approvalQuestion(item, "A call", decide));
    keepInStep(this.#questions, [...help, ...(approval ? [approval] : [])], ({ id }) => id, asked);
    if (hadControl !== this.#inControl) {
      this.#keys.releaseAll();
      this.#pointer.reset();
      // On a phone, that would cover the screen with a keyboard.
      if (this.#inControl && matchMedia("(pointer: fine)").matches) this.#keys.field.focus({ preventScroll: true });
      if (hadControl && status) toast("Programs have the box again.");
    }
    this.#owner.changed?.(status);
  }

  #describeCustody({ state, takeover }) {
    if (state !== "ready") return pill(state, sentence(state).slice(0, -1));
    if (this.#inControl) return pill("control", takeover.shared ? "You share control" : "You are in control");
    return takeover ? pill("attention", "Taken over") : pill("ready", "Watching");
  }

  #describeRights({ takeover, expires_at }) {
    if (!this.#inControl)
      return [
        make("span", {}, "Watching only."),
        make("span", {}, "This view ends ", moment(expires_at, "future"), "."),
      ];
    return [
      make("span", {}, takeover.shared ? "Programs can act too." : "Programs can only read until you hand back."),
      make("span.for-keyboards", {}, make("kbd", {}, LEAVING_KEY), " gives the keyboard back to this page."),
      make("span", {}, "Control ends ", moment(takeover.expires_at, "future"), "."),
    ];
  }

  #giveBack() {
    if (!this.#status.help.length) return this.#line.send({ hand_back: "" });
    const note = make("input", { maxLength: 2000, placeholder: "Optional" });
    const send = () => {
      this.#line.send({ hand_back: note.value });
      dialog.close();
    };
    const buttons = make(
      "div.buttons",
      {},
      button("Cancel", () => dialog.close()),
      button("Hand back", null, "primary"),
    );
    const dialog = showDialog("Hand back", form("", send, field("A note for the program", note), buttons));
  }

  #showKeys() {
    const key = (press) => button(press, () => this.#sendInput({ press }));
    const keys = make("div.key-grid", {}, SPECIAL_KEYS.split(" ").map(key));
    const dialog = showDialog(
      "Special keys",
      keys,
      make(
        "div.buttons",
        {},
        button("Close", () => dialog.close()),
      ),
    );
  }

  /** The whole page goes there, so that its dialogs do. Some browsers then hand over their own shortcuts too. */
  async #toggleFullScreen() {
    if (document.fullscreenElement) return document.exitFullscreen();
    await document.documentElement.requestFullscreen();
    if (this.#inControl) await navigator.keyboard?.lock();
  }
}
