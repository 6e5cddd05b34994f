// From a call to an HTTP request, and from its answer to objects.

import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { DeskboxError, errorOfBody } from "./error.js";
import { brokenConnection, type Outgoing, type Server } from "./server.js";
import type { ActResponse } from "./types.js";

const LINE_FEED = 10;

export type Body = string | Uint8Array | AsyncIterable<Uint8Array>;

export interface CallOptions {
  /** Breaks the call off. `AbortSignal.timeout` bounds it. */
  signal?: AbortSignal;
}

export interface OnceOptions extends CallOptions {
  /** With the same id, the operation runs at most once. */
  request_id?: string;
}

interface Call {
  method: string;
  path: string;
  fields: Pick<OnceOptions, "request_id"> & Record<string, unknown>;
  body?: Body;
}

/** By then `toJSON` has made an object of a Buffer, so the holder's own value is read. */
function withBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const own = this[key];
  return own instanceof Uint8Array ? inBase64(own) : value;
}

export function inBase64(data?: Uint8Array | string): string | undefined {
  return data === undefined ? data : Buffer.from(data).toString("base64");
}

export function everyStepDone(keepGoing?: boolean): (batch: ActResponse) => ActResponse {
  return (batch) => {
    for (const [index, { error }] of batch.steps.entries()) {
      if (error && !keepGoing) throw new DeskboxError({ ...error, message: `step ${index + 1}: ${error.message}` });
    }
    return batch;
  };
}

function decodeBytes(holder: unknown, [key, ...rest]: string[]): void {
  for (const one of [holder].flat() as (Record<string, unknown> | undefined)[]) {
    if (rest.length > 0) decodeBytes(one?.[key] ?? [], rest);
    else if (typeof one?.[key] === "string") one[key] = Buffer.from(one[key], "base64");
  }
}

function decode<T>(parts: Uint8Array[], bytePaths: string[]): T {
  const decoded = JSON.parse(Buffer.concat(parts).toString());
  for (const path of bytePaths) decodeBytes(decoded, path.split("."));
  return decoded;
}

function failure(error: unknown, { signal }: Outgoing): unknown {
  return signal?.aborted ? signal.reason : brokenConnection(error);
}

/** It rejects unless the status is 200. Iterating over the response would take longer than many calls do. */
function whole(response: IncomingMessage, outgoing: Outgoing): Promise<Uint8Array[]> {
  return new Promise((resolve, reject) => {
    const parts: Uint8Array[] = [];
    response.on("data", (part) => parts.push(part)).on("error", (error) => reject(failure(error, outgoing)));
    response.on("end", () => {
      if (response.statusCode === 200) resolve(parts);
      else reject(errorOfBody(Buffer.concat(parts).toString(), `the server answered ${response.statusCode}`));
    });
  });
}

export class Caller {
  readonly #server: Server;
  readonly #box: string | undefined;

  constructor(server: Server, box?: string) {
    this.#server = server;
    this.#box = box;
  }

  #outgoing({ method, path, fields: { request_id, ...fields }, body }: Call): Outgoing {
    const signal = fields.signal instanceof AbortSignal ? fields.signal : undefined;
    if (signal) delete fields.signal;
    const misplaced = Object.keys(fields).find((name) => fields[name] instanceof Uint8Array);
    if (misplaced) throw new DeskboxError({ code: "invalid_argument", message: `\`${misplaced}\` takes text, and not bytes` });
    // It may fail before it is read, and reading it then gives that error.
    if (body instanceof Readable) body.on("error", () => {});
    const filled = path.replace(/\{(\w+)\}/g, (_, name) => {
      const value = name === "box" ? this.#box : fields[name];
      delete fields[name];
      // An empty name would lead to another route.
      return encodeURIComponent(String(value) || " ");
    });
    const headers: Record<string, string> = request_id ? { "idempotency-key": request_id } : {};
    if (method === "POST") {
      headers["content-type"] = "application/json";
      return { method, path: filled, headers, signal, body: JSON.stringify(fields, withBase64) };
    }
    const pairs = Object.entries(fields).flatMap(([name, given]) => [given ?? []].flat().map((one) => [name, `${one}`]));
    return { method, path: `${filled}?${new URLSearchParams(pairs as [string, string][])}`, headers, signal, body };
  }

  /** Leaving its loop closes the connection, which ends the call. */
  protected async *chunks(call: Call): AsyncGenerator<Uint8Array> {
    const outgoing = this.#outgoing(call);
    const response = await this.#server.send(outgoing);
    if (response.statusCode !== 200) await whole(response, outgoing);
    try {
      yield* response;
    } catch (error) {
      throw failure(error, outgoing);
    }
  }

  protected async call<T>(call: Call, bytePaths: string[]): Promise<T> {
    const outgoing = this.#outgoing(call);
    return decode(await whole(await this.#server.send(outgoing), outgoing), bytePaths);
  }

  protected async *stream<T>(call: Call, bytePaths: string[]): AsyncGenerator<T> {
    const begun: Uint8Array[] = [];
    for await (let chunk of this.chunks(call)) {
      for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED)) {
        const line = decode<T & { error?: DeskboxError }>([...begun.splice(0), chunk.subarray(0, end)], bytePaths);
        if (line.error) throw new DeskboxError(line.error);
        yield line as T;
        chunk = chunk.subarray(end + 1);
      }
      begun.push(chunk);
    }
  }
}
