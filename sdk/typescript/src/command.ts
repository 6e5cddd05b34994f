#!/usr/bin/env node
// The package's `deskbox` command, which hands over to the executable for this machine.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { ownExecutable } from "./executable.js";

const executable = ownExecutable();
if (!executable) {
  console.error(`error: this package has no deskbox for ${process.platform} on ${process.arch}`);
  process.exit(1);
}
const child = spawn(executable, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
