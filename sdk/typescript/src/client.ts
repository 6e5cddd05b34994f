// Clients and boxes. Their methods for the operations are generated.

import { DeskboxError } from "./error.js";
import {
  BoxOperations,
  ClientOperations,
  type CreateBoxOptions,
  type ReadFileOptions,
  type RemoveBoxOptions,
} from "./operations.js";
import { Server, type ServerOptions } from "./server.js";
import type { BoxInfo, RemoveBoxResponse } from "./types.js";

const DEFAULT_TERM = "60s";
/** A timer cannot be set for longer. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** One box. Its actions settle, unless they get `observe: { settle: false }`. */
export class Box extends BoxOperations {
  readonly id: string;

  constructor(server: Server, id: string) {
    super(server, id);
    this.id = id;
  }

  /** A whole file. `readFile` streams one. */
  async readBytes(path: string, options: ReadFileOptions = {}): Promise<Uint8Array> {
    const parts = [];
    for await (const part of this.readFile(path, options)) parts.push(part);
    return Buffer.concat(parts);
  }
}

/** A box that ends with its `await using` block, with `remove`, or a minute after this program. */
export class LeasedBox extends Box implements AsyncDisposable {
  readonly #renewing?: NodeJS.Timeout;

  constructor(server: Server, info: BoxInfo) {
    super(server, info.id);
    const term = Number.parseFloat(info.placement.lease ?? "0") * 1000;
    const renew = () => this.touch().catch((error) => error.code === "not_found" && clearInterval(this.#renewing));
    // Two renewals in a row may fail.
    if (term > 0) this.#renewing = setInterval(renew, Math.min(term / 4, LONGEST_TIMER)).unref();
  }

  override remove(options: RemoveBoxOptions = {}): Promise<RemoveBoxResponse> {
    clearInterval(this.#renewing);
    return super.remove(options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.remove().catch((error) => {
      if (!(error instanceof DeskboxError && error.code === "not_found")) throw error;
    });
  }
}

/** A server: the one given, the one in DESKBOX_SERVER, or else the user's own, which is started if need be. */
export class Client extends ClientOperations {
  readonly #server: Server;

  constructor(options: ServerOptions = {}) {
    const server = new Server(options);
    super(server);
    this.#server = server;
  }

  /** The box with this id or name. Nothing is asked of the server yet. */
  box(id: string): Box {
    return new Box(this.#server, id);
  }

  /** Starts a box that outlives this program. */
  async new(options: CreateBoxOptions = {}): Promise<Box> {
    return this.box((await this.createBox(options)).id);
  }

  /** Starts a box that does not. */
  async lease(options: CreateBoxOptions = {}): Promise<LeasedBox> {
    const placement = { ...options.placement, lease: options.placement?.lease ?? DEFAULT_TERM };
    return new LeasedBox(this.#server, await this.createBox({ ...options, placement }));
  }
}
