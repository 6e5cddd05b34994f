// The API, over the dashboard's one connection.

import { Line } from "./socket.js";

const REOPENING_PAUSE = 2000;

export class Calls {
  #line;
  #open = new Map();
  #count = 0;

  /** `listener` has `opened()`, `lost()` and `ended(status, reason)`. */
  constructor(link, listener) {
    const breakOff = () => {
      for (const { end } of this.#open.values()) end({ message: "the connection to the server was lost" });
      this.#open.clear();
    };
    this.#line = new Line(link, "calls", {
      ...listener,
      received: (text) => {
        const { id, response, error } = JSON.parse(text);
        const call = this.#open.get(id);
        if (response) return call?.each(response);
        this.#open.delete(id);
        call?.end(error);
      },
      lost() {
        breakOff();
        listener.lost();
      },
    });
  }

  /** Calls `each` with every response, and `end` with the error, if any. Returns what drops the call. */
  stream(operation, request, each, end) {
    const id = ++this.#count;
    if (this.#line.isOpen) this.#open.set(id, { each, end });
    else queueMicrotask(() => end({ message: "the server cannot be reached" }));
    this.#line.send({ id, operation, request });
    return () => this.#open.delete(id) && this.#line.send({ id });
  }

  /** Resolves with the last response. */
  call(operation, request, each = () => {}) {
    return new Promise((resolve, reject) => {
      let last;
      const keep = (response) => {
        last = response;
        each(response);
      };
      this.stream(operation, request, keep, (error) => (error ? reject(error) : resolve(last)));
    });
  }

  /** A stream that is opened again whenever it ends, with the request that `ask` gives then. Returns what stops it. */
  follow(operation, ask, each) {
    let [drop, timer, isStopped] = [];
    const open = () => {
      drop = this.stream(operation, ask(), each, (error) => {
        if (!isStopped && error?.code !== "permission_denied") timer = setTimeout(open, REOPENING_PAUSE);
      });
    };
    open();
    return () => {
      isStopped = true;
      clearTimeout(timer);
      drop();
    };
  }
}
