// The clipboard, both ways. The person's own reaches the box only when they paste.

import { form, make, showDialog, toast } from "./elements.js";
import { button } from "./icons.js";

const MOST_BYTES = 8 << 20;
/** A copy that comes later than this after the person's input is a program's, and must not replace their clipboard. */
const COPY_PATIENCE = 3000;

export class Clipboards {
  #send;
  /** What the box's holds, as far as we know. */
  #text = "";
  /** The box has something that the person's own clipboard has not. */
  #isBoxAhead = false;
  lastDeed = -COPY_PATIENCE;

  constructor(send, signal) {
    this.#send = send;
    addEventListener("blur", () => (this.#isBoxAhead = false), { signal });
  }

  expectCopy() {
    this.#isBoxAhead = true;
  }

  async copied(text) {
    const isTheirs = performance.now() - this.lastDeed < COPY_PATIENCE;
    // What they paste comes back as a copy.
    const isEcho = text === this.#text && !this.#isBoxAhead;
    this.#text = text;
    if (!isTheirs || isEcho) return;
    try {
      await navigator.clipboard.writeText(text);
      this.#isBoxAhead = false;
    } catch {
      this.#isBoxAhead = true;
      toast("This browser keeps the page from your clipboard. The Clipboard button has the text.");
    }
  }

  /** Gives the box what is being pasted. It returns a promise only when that takes time. */
  offer(data) {
    const [text, image] = [data.getData("text/plain"), [...data.files].find(({ type }) => type === "image/png")];
    if (this.#isBoxAhead || (text && text === this.#text)) return;
    if ((text ? new Blob([text]).size : image?.size) > MOST_BYTES) {
      toast("That is over 8 MB, so it was not pasted.");
      return new Promise(() => {});
    }
    if (text) return this.#give(text);
    if (!image) return;
    this.#text = "";
    return new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(this.#send({ clipboard_png: reader.result.split(",")[1] }));
      reader.readAsDataURL(image);
    });
  }

  #give(text) {
    this.#text = text;
    this.#send({ clipboard: text });
  }

  /** For where the keys cannot do it: a menu's Paste, a phone, or a page that is not served over HTTPS. */
  show() {
    const area = make("textarea", {
      value: this.#text,
      rows: 6,
      maxLength: MOST_BYTES / 4,
      "aria-label": "The box's clipboard",
    });
    const give = () => {
      this.#give(area.value);
      this.#isBoxAhead = true;
      dialog.close();
    };
    const dialog = showDialog(
      "Clipboard",
      form(
        "",
        give,
        make(
          "p.quiet",
          {},
          "This is what was last copied in the box. Copy it from here, or put something in its place.",
        ),
        area,
        make(
          "div.buttons",
          {},
          button("Close", () => dialog.close()),
          button("Send to the box", null, "primary"),
        ),
      ),
    );
    area.select();
  }
}
