import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The deskbox command that came with this package, if one is for this machine. */
export function ownExecutable(): string | undefined {
  const path = fileURLToPath(new URL(`../native/${process.platform}-${process.arch}/deskbox`, import.meta.url));
  return existsSync(path) ? path : undefined;
}
