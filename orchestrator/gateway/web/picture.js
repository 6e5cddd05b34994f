// The box's screen in a canvas, with its pointer.

import { make } from "./elements.js";

const LONGEST_EDGE = 8192;

/** An update is the length of a JSON header, that header, and its pictures. The last number of each is its length. */
export function unpack(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0);
  const update = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  for (const picture of [...update.patches, ...(update.sprite ? [update.sprite] : [])]) {
    const length = picture[4];
    picture[4] = new Uint8Array(buffer, offset, length);
    offset += length;
  }
  return update;
}

export class Picture {
  canvas = make("canvas", { width: 0, height: 0, role: "img", "aria-label": "The box's screen" });
  #context = this.canvas.getContext("2d", { alpha: false });
  #sprite = make("img", { alt: "" });
  #pointer = make("div.pointer", {}, this.#sprite);
  glass = make("div.glass", {}, this.canvas, this.#pointer);
  stage = make("div.stage", {}, this.glass);
  #drawing = Promise.resolve();
  #fits = true;

  constructor() {
    new ResizeObserver(() => this.#scale()).observe(this.stage);
  }

  /** Pictures are decoded side by side, and drawn in order. */
  draw(update) {
    const decode = ([, , , , bytes]) => createImageBitmap(new Blob([bytes]), { colorSpaceConversion: "none" });
    const decoding = Promise.allSettled(update.patches.map(decode));
    this.#drawing = this.#drawing.then(async () => this.#paint(update, await decoding)).catch(reportError);
    return this.#drawing;
  }

  #paint({ size, shift, patches, sprite, pointer, click }, decoded) {
    if (size) {
      [this.canvas.width, this.canvas.height] = size.map((length) => Math.min(length, LONGEST_EDGE));
      this.stage.style.setProperty("--shape", this.canvas.width / this.canvas.height);
      this.#scale();
    }
    if (shift) {
      const [x, y, width, height, fromY] = shift;
      this.#context.drawImage(this.canvas, x, fromY, width, height, x, y, width, height);
    }
    for (const [index, { value: bitmap }] of decoded.entries()) {
      if (bitmap) this.#context.drawImage(bitmap, patches[index][0], patches[index][1]);
      bitmap?.close();
    }
    if (sprite) this.#dress(sprite);
    if (pointer) this.#place(this.#pointer, pointer);
    if (click) {
      const ring = make("div.ring", { onanimationend: () => ring.remove() });
      this.glass.append(this.#place(ring, click));
    }
  }

  #dress([x, y, , , bytes]) {
    const address = `data:image/png;base64,${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}`;
    this.#sprite.src = address;
    this.#sprite.style.translate = `${x}px ${y}px`;
    this.glass.style.setProperty("--cursor", `url(${address}) ${-x} ${-y}, default`);
  }

  #place(element, [x, y]) {
    element.style.left = `${(100 * x) / this.canvas.width}%`;
    element.style.top = `${(100 * y) / this.canvas.height}%`;
    return element;
  }

  /** Returns whether it now fits the window, or has its own size. */
  toggleFit() {
    this.#fits = !this.#fits;
    this.#scale();
    return this.#fits;
  }

  /** Enlarging blurs text, so that is left to the full screen. */
  #scale() {
    const { width, height } = this.canvas;
    this.stage.classList.toggle("scrolls", !this.#fits);
    const fitting = Math.min(this.stage.clientWidth / width, this.stage.clientHeight / height);
    const scale = this.#fits ? Math.min(fitting, document.fullscreenElement ? fitting : 1) : 1;
    this.glass.style.width = `${Math.floor(width * scale)}px`;
    this.glass.style.height = `${Math.floor(height * scale)}px`;
    this.canvas.style.imageRendering = Number.isInteger(scale * devicePixelRatio) ? "pixelated" : "";
  }

  /** The pixel of the box's screen that an event is over. */
  pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return {
      x: Math.floor(((clientX - left) * this.canvas.width) / width) || 0,
      y: Math.floor(((clientY - top) * this.canvas.height) / height) || 0,
    };
  }
}
