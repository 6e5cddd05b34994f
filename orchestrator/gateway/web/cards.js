// A box in the grid. It costs the box something only while it is in sight.

import { Activity } from "./activity.js";
import { Lifecycle, nameOf, pillsOf, sizeOf } from "./boxes.js";
import { fill, make, moment } from "./elements.js";

const THUMBNAIL = { max_size: 720, format: "jpeg", quality: 75 };
const THUMBNAILS_A_SECOND = 2;
const ACTIONS_ON_A_CARD = 3;

const cardsByElement = new WeakMap();
const sight = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) cardsByElement.get(target).setInSight(isIntersecting);
  },
  { rootMargin: "200px" },
);

export class Card {
  #image = make("img", { alt: "", hidden: true });
  #rest = make("span.rest");
  #name = make("a");
  #pills = make("span.pills");
  #facts = make("p.facts");
  #calls;
  #lifecycle;
  #activity;
  #isInSight = false;
  #stopFrames;

  constructor(calls, id) {
    [this.#calls, this.#lifecycle, this.#activity] = [
      calls,
      new Lifecycle(calls),
      new Activity(calls, id, ACTIONS_ON_A_CARD),
    ];
    this.#name.href = `#${id}`;
    this.element = make(
      "li.card",
      {},
      make("a.thumbnail", { href: `#${id}`, tabIndex: -1, "aria-hidden": true }, this.#image, this.#rest),
      make("div.heading", {}, make("h2", {}, this.#name), this.#pills),
      this.#activity.element,
      make("footer", {}, this.#facts, this.#lifecycle.element),
    );
    cardsByElement.set(this.element, this);
    sight.observe(this.element);
  }

  show(info) {
    this.info = info;
    this.element.dataset.state = info.state;
    this.#name.textContent = nameOf(info);
    this.#rest.textContent =
      info.failure || { paused: "Paused", stopped: "Stopped", starting: "Starting…" }[info.state] || "";
    fill(this.#pills, pillsOf(info));
    fill(this.#facts, `${info.runtime} · ${sizeOf(info)} · `, moment(info.created_at));
    this.#lifecycle.show(info);
    this.follow();
  }

  matches(words) {
    const { id, name, state, runtime, labels } = this.info;
    const text = [
      id,
      name,
      state,
      this.#pills.textContent,
      runtime,
      ...Object.entries(labels).map((pair) => pair.join("=")),
    ]
      .join(" ")
      .toLowerCase();
    return words.every((word) => text.includes(word));
  }

  setInSight(isInSight) {
    this.#isInSight = isInSight;
    this.follow();
  }

  follow() {
    const isWanted = this.#isInSight && !document.hidden && this.info.state === "ready";
    this.#activity.follow(isWanted);
    const request = () => ({ box: this.info.id, capture: THUMBNAIL, max_rate: THUMBNAILS_A_SECOND });
    const show = ({ image }) =>
      Object.assign(this.#image, { src: `data:image/jpeg;base64,${image.data}`, hidden: false });
    if (isWanted) this.#stopFrames ??= this.#calls.follow("frames", request, show);
    else this.#stopFrames = void this.#stopFrames?.();
  }

  remove() {
    sight.unobserve(this.element);
    this.setInSight(false);
    this.element.remove();
  }
}
