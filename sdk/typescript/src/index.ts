/// <reference lib="esnext.disposable" preserve="true" />

export type { Body, CallOptions, OnceOptions } from "./calls.js";
export { Box, Client, LeasedBox } from "./client.js";
export { DeskboxError } from "./error.js";
export type * from "./operations.js";
export type { ServerOptions } from "./server.js";
export type * from "./types.js";
