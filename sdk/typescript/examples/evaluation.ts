// Runs tasks side by side, each in a fresh box, and scores them. Usage: node evaluation.ts [TASKS]

import { type Box, Client } from "deskbox";

const BOXES_AT_ONCE = 8;
const count = Number(process.argv[2] ?? 20);
const client = new Client();

/** Your agent goes here. */
async function attempt(box: Box, word: string): Promise<void> {
  await box.act([{ click: "role:textbox" }, { type: word }]);
}

async function score(word: string): Promise<boolean> {
  await using box = await client.lease({ spec: { url: "/usr/share/deskbox/welcome.html" } });
  await attempt(box, word).catch((error) => console.log(`${word}: ${error.message}`));
  return (await box.eval("document.title")).value === word;
}

// The workers share one iterator, so each task is taken once.
const tasks = Array.from({ length: count }, (_, number) => `task ${number}`).values();
const scores: boolean[] = [];
async function work(): Promise<void> {
  for (const word of tasks) scores.push(await score(word));
}
await Promise.all(Array.from({ length: BOXES_AT_ONCE }, work));
console.log(`${scores.filter(Boolean).length} of ${count} passed`);
