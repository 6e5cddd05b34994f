// Finding a server, starting the user's own, and sending it one request.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { openSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { basename, dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { DeskboxError, errorOfBody } from "./error.js";
import { ownExecutable } from "./executable.js";

/** The address of a Unix socket holds little more. */
const LONGEST_SOCKET_PATH = 100;
/** The server closes a connection after 30 s of silence, and we must be first. */
const IDLE_MILLISECONDS = 15_000;
/** The command has a shorter deadline of its own. */
const START_MILLISECONDS = 120_000;

export interface ServerOptions {
  /** `http://HOST:PORT`, `https://HOST:PORT` or `unix:PATH`. By default DESKBOX_SERVER, or else the user's own. */
  server?: string;
  /** DESKBOX_TOKEN by default, for the server in DESKBOX_SERVER. */
  token?: string;
  /** Its name in screen leases: DESKBOX_HOLDER by default, or else one of its own. */
  holder?: string;
}

export interface Outgoing {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string | Uint8Array | AsyncIterable<Uint8Array>;
  signal?: AbortSignal;
}

interface Place {
  address: string;
  prefix: string;
  options: https.RequestOptions;
}

async function start(): Promise<string> {
  const executable = process.env.DESKBOX_EXECUTABLE || ownExecutable() || "deskbox";
  try {
    const run = promisify(execFile)(executable, ["serve", "--background", "--json"], { timeout: START_MILLISECONDS });
    return (await run).stdout.replace(/\n$/, "");
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw errorOfBody(stderr || message, "cannot start the server");
  }
}

function locate(address: string): Place {
  const pooling = { keepAlive: true, timeout: IDLE_MILLISECONDS };
  if (address.startsWith("unix:")) {
    const path = address.replace(/^unix:(\/\/)?/, "");
    const isLong = Buffer.byteLength(path) > LONGEST_SOCKET_PATH;
    const socketPath = isLong ? `/proc/self/fd/${openSync(dirname(path), "r")}/${basename(path)}` : path;
    return { address, prefix: "", options: { socketPath, agent: new http.Agent(pooling) } };
  }
  const written = address.includes("://") ? address : `http://${address}`;
  if (!URL.canParse(written) || !/^https?:/i.test(written)) {
    const hint = "write http://HOST:PORT, https://HOST:PORT or unix:PATH";
    throw new DeskboxError({ code: "invalid_argument", message: `"${address}" is not a server's address`, hint });
  }
  const { protocol, hostname, port, pathname } = new URL(written);
  const agent = new (protocol === "https:" ? https : http).Agent(pooling);
  const options = { protocol, hostname: hostname.replace(/^\[|\]$/g, ""), port, agent };
  return { address, prefix: pathname.replace(/\/$/, ""), options };
}

function isUnreachable(error: unknown): boolean {
  const { syscall, errors } = error as NodeJS.ErrnoException & { errors?: unknown[] };
  return syscall === "connect" || syscall === "getaddrinfo" || (errors?.every(isUnreachable) ?? false);
}

export function brokenConnection(error: unknown): DeskboxError {
  const hint = "the call may or may not have taken effect; look before you repeat it";
  return new DeskboxError({ code: "unavailable", message: `the connection broke: ${(error as Error).message}`, hint }, error);
}

export class Server {
  readonly #isOwn: boolean;
  readonly #headers: Record<string, string>;
  #place?: Place;
  #starting?: Promise<Place>;

  constructor({ server, token, holder }: ServerOptions) {
    const address = server || process.env.DESKBOX_SERVER?.trim();
    const secret = token ?? (server ? undefined : process.env.DESKBOX_TOKEN);
    this.#isOwn = !address;
    this.#place = address ? locate(address) : undefined;
    this.#headers = secret ? { authorization: `Bearer ${secret.trim()}` } : {};
    this.#headers["deskbox-holder"] = holder || process.env.DESKBOX_HOLDER?.trim() || `client-${randomUUID().slice(0, 8)}`;
  }

  async send(outgoing: Outgoing): Promise<http.IncomingMessage> {
    try {
      return await this.#exchange(this.#place ?? (await this.#start()), outgoing);
    } catch (error) {
      if (!(this.#isOwn && this.#place && error instanceof DeskboxError && error.retryable)) throw error;
      // Nothing has been sent, so this repeats nothing.
      return this.#exchange(await this.#start(), outgoing);
    }
  }

  #start(): Promise<Place> {
    this.#starting ??= start()
      .then((address) => (this.#place ??= locate(address)))
      .finally(() => (this.#starting = undefined));
    return this.#starting;
  }

  async #exchange(place: Place, outgoing: Outgoing): Promise<http.IncomingMessage> {
    const { method, path, headers, body, signal } = outgoing;
    const options = { ...place.options, method, path: place.prefix + path, headers: { ...this.#headers, ...headers } };
    const isStream = typeof body === "object" && Symbol.asyncIterator in body;
    const whole = isStream || body === undefined || typeof body === "string" || body instanceof Uint8Array ? body : Buffer.from(body);
    const request = (options.protocol === "https:" ? https : http).request({ ...options, signal });
    const answered = new Promise<http.IncomingMessage>((resolve, reject) => {
      request.on("response", resolve).on("error", reject);
    });
    let sourceFailure: unknown;
    if (isStream) {
      // A source can be read only once, so it waits until the server is known to be there.
      async function* parts() {
        try {
          yield* body as AsyncIterable<Uint8Array>;
        } catch (error) {
          sourceFailure = error;
          throw error;
        }
      }
      const pour = () => pipeline(parts, request).catch(() => request.destroy());
      request.once("socket", (socket) => (socket.connecting ? socket.once("connect", pour) : pour()));
    } else {
      request.end(whole);
    }
    try {
      return await answered;
    } catch (error) {
      signal?.throwIfAborted();
      if (sourceFailure) throw sourceFailure;
      // The server had closed a kept connection, so it has taken no whole request from it.
      const isUnsent = (error as NodeJS.ErrnoException).code === "EPIPE" && !isStream;
      if (request.reusedSocket && (isUnsent || method === "GET")) return this.#exchange(place, outgoing);
      if (!isUnreachable(error)) throw brokenConnection(error);
      const message = `cannot reach the server at ${place.address}: ${(error as NodeJS.ErrnoException).code}`;
      const hint = "check DESKBOX_SERVER, and that `deskbox serve` runs there";
      throw new DeskboxError({ code: "unavailable", message, hint, retryable: true }, error);
    }
  }
}
