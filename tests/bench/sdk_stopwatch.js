// Times the TypeScript SDK. A line of input is [BOX, METHOD, ARGUMENTS, OPTIONS], and one of output the seconds.

import { createInterface } from "node:readline";
import { Client } from "../../sdk/typescript/lib/index.js";

const client = new Client();
for await (const line of createInterface({ input: process.stdin })) {
  const [box, method, given, options] = JSON.parse(line);
  const start = performance.now();
  await client.box(box)[method](...given, options);
  console.log((performance.now() - start) / 1000);
}
