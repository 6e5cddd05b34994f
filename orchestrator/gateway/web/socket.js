// A WebSocket behind a link, which connects again until the server says that there is no point.

const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 3000;
const POLICY_VIOLATION = 1008;
/** The server adds an HTTP status to this. */
const OWN_CODES = 4000;

export class Line {
  #socket;
  #timer;
  #pause = FIRST_PAUSE;
  #isClosed = false;

  /** `listener` has `opened()`, `received(data)`, `lost()` and `ended(status, reason)`. */
  constructor(link, route, listener) {
    const connect = () => {
      this.#socket = new WebSocket(`${link.replace(/^http/, "ws")}/${route}`);
      this.#socket.binaryType = "arraybuffer";
      this.#socket.onopen = () => listener.opened();
      this.#socket.onmessage = ({ data }) => {
        this.#pause = FIRST_PAUSE;
        if (!this.#isClosed) listener.received(data);
      };
      this.#socket.onclose = async ({ code, reason }) => {
        if (this.#isClosed) return;
        if (code >= OWN_CODES) return listener.ended(code - OWN_CODES, reason);
        listener.lost();
        const refusal =
          code === POLICY_VIOLATION ? { status: 410, message: "this link has ended" } : await refusalOf(link);
        if (this.#isClosed) return;
        if (refusal) return listener.ended(refusal.status, refusal.message);
        this.#timer = setTimeout(connect, this.#pause);
        this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE);
      };
    };
    connect();
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  send(message) {
    if (this.isOpen) this.#socket.send(JSON.stringify(message));
  }

  close() {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#socket.close();
  }
}

async function refusalOf(link) {
  try {
    const answer = await fetch(`${link}/check`, { signal: AbortSignal.timeout(LONGEST_PAUSE) });
    const { message } = await answer.json();
    // A link that has ended is not one that wants a password.
    return answer.status < 500 && { status: answer.status === 401 ? 410 : answer.status, message };
  } catch {
    return false;
  }
}
