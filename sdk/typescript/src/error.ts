import type { ErrorInfo } from "./types.js";

/** Any failure of a call. `retryable` means that sending it again is safe and may succeed. */
export class DeskboxError extends Error {
  override readonly name = "DeskboxError";
  readonly code: ErrorInfo["code"];
  readonly hint: string;
  readonly retryable: boolean;

  constructor(info: Pick<ErrorInfo, "code" | "message"> & Partial<ErrorInfo>, cause?: unknown) {
    super(info.message, cause === undefined ? {} : { cause });
    this.code = info.code;
    this.hint = info.hint ?? "";
    this.retryable = info.retryable ?? false;
  }
}

/** A proxy, or a program that crashed, does not answer in our shape. */
export function errorOfBody(body: string, source: string): DeskboxError {
  try {
    const info = JSON.parse(body);
    if (typeof info.code === "string" && typeof info.message === "string") return new DeskboxError(info);
  } catch {}
  return new DeskboxError({ code: "unavailable", message: `${source}: ${JSON.stringify(body.slice(0, 300).trim())}` });
}
