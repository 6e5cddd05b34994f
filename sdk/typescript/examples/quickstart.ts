// Starts a box, fills in a page, runs a program and saves a screenshot.

import { writeFile } from "node:fs/promises";
import { Client } from "deskbox";

await using box = await new Client().lease();
await box.open("/usr/share/deskbox/welcome.html");
console.log((await box.snapshot()).text);
await box.fill("role:textbox", "Hello");
console.log((await box.eval("document.title")).value);
for await (const event of box.execStream(["uname", "-s"])) process.stdout.write(event.stdout ?? "");
await writeFile("box.png", (await box.screenshot()).image.data);
