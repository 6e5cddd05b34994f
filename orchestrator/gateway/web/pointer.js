// The person's mouse, pen or finger.

import { modifiersOf } from "./keys.js";

/** In the order of the bits of `event.buttons`. */
const BUTTONS = ["left", "right", "middle", "back", "forward"].map((name) => `button:${name}`);
/** How far the wheel goes for one notch, by `event.deltaMode`: in pixels, lines and pages. */
const NOTCH = [100, 3, 1];
const MOST_NOTCHES = 30;
const FINGER_NOTCH = 40;
const FINGER_SLACK = 10;
const LONG_PRESS = 500;

export class Pointer {
  #picture;
  #keys;
  #send;
  #buttons = 0;
  #turned = [0, 0];
  #touch;

  /** `isActive` says whether the person is in control. */
  constructor(picture, keys, send, isActive) {
    [this.#picture, this.#keys, this.#send] = [picture, keys, send];
    const listen = (types, handle) => {
      for (const type of types) {
        picture.glass.addEventListener(type, (event) => isActive() && handle(event), { passive: false });
      }
    };
    listen(["pointerdown", "pointermove", "pointerup", "pointercancel"], (event) =>
      event.pointerType === "touch" ? this.#finger(event) : this.#mouse(event),
    );
    listen(["mousedown", "mouseup", "contextmenu"], (event) => event.preventDefault());
    listen(["wheel"], (event) => {
      event.preventDefault();
      keys.holdOnly(modifiersOf(event));
      this.#turn(picture.pointOf(event), [event.deltaX, event.deltaY], NOTCH[event.deltaMode]);
    });
  }

  /** The box lets go of everything at a change of hands, and when the connection breaks. */
  reset() {
    this.#buttons = 0;
  }

  #mouse(event) {
    if (event.type === "pointerdown") {
      this.#picture.glass.setPointerCapture(event.pointerId);
      this.#keys.field.focus({ preventScroll: true });
    }
    const changed = BUTTONS.filter((_, bit) => ((event.buttons ^ this.#buttons) >> bit) & 1);
    // A drag that began elsewhere on the page presses nothing.
    const isOurs = event.type === "pointerdown" || this.#buttons;
    if (isOurs) this.#keys.holdOnly(modifiersOf(event));
    if (event.type === "pointercancel") return this.#releaseButtons();
    const at = this.#picture.pointOf(event);
    if (!isOurs || !changed.length) return this.#send({ at });
    for (const name of changed) {
      this.#send({ at, [(event.buttons >> BUTTONS.indexOf(name)) & 1 ? "down" : "up"]: name });
    }
    this.#buttons = event.buttons;
  }

  #releaseButtons() {
    for (const up of BUTTONS.filter((_, bit) => (this.#buttons >> bit) & 1)) this.#send({ up });
    this.reset();
  }

  #turn(at, distances, notch) {
    for (const [axis, ways] of [
      ["left", "right"],
      ["up", "down"],
    ].entries()) {
      const turned = this.#turned[axis] + distances[axis] / notch;
      // A wheel's notch is a little more or less than ours, and is never worth two or none.
      const isWheel = Math.abs(distances[axis]) >= notch / 2;
      const notches = isWheel ? Math.round(distances[axis] / notch / 1.1) || Math.sign(turned) : Math.trunc(turned);
      this.#turned[axis] = isWheel ? 0 : turned - notches;
      for (let count = Math.min(Math.abs(notches), MOST_NOTCHES); count > 0; count--) {
        this.#send({ at, wheel: ways[Number(notches > 0)] });
      }
    }
  }

  /** A tap clicks and a swipe scrolls. After a long press, a move drags and lifting is a right click. */
  #finger(event) {
    if (!event.isPrimary) return;
    const [at, place] = [this.#picture.pointOf(event), [event.clientX, event.clientY]];
    if (event.type === "pointerdown") this.#touch = { start: at, place, time: event.timeStamp };
    const touch = this.#touch;
    if (!touch) return;
    const isLong = event.timeStamp - touch.time > LONG_PRESS;
    const moved = touch.place.map((before, axis) => before - place[axis]);
    if (event.type === "pointermove") {
      if (!touch.gesture && Math.hypot(...moved) > FINGER_SLACK) {
        touch.gesture = isLong ? "drag" : "scroll";
        if (isLong) this.#send({ at: touch.start, down: BUTTONS[0] });
      }
      if (touch.gesture) touch.place = place;
      if (touch.gesture === "drag") this.#send({ at });
      if (touch.gesture === "scroll") this.#turn(touch.start, moved, FINGER_NOTCH);
    } else if (event.type !== "pointerdown") {
      const name = BUTTONS[Number(isLong && !touch.gesture)];
      const isTap = !touch.gesture && event.type === "pointerup";
      if (isTap) this.#send({ at: touch.start, down: name });
      if (isTap || touch.gesture === "drag") this.#send({ up: name });
      this.#touch = undefined;
    }
  }
}
