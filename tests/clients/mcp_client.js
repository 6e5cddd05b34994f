// Fills in the form with the official TypeScript client. `test_mcp_clients.py` asks the page what it got.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [box, transport, mode] = process.argv.slice(2);
const { DESKBOX_EXECUTABLE, TEST_URL, TEST_TOKEN } = process.env;
const versionNegotiation = { mode: mode === "legacy" ? mode : { pin: mode } };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
const requestInit = { headers: { authorization: `Bearer ${TEST_TOKEN}` } };
await client.connect(
  transport === "stdio"
    ? new StdioClientTransport({ command: DESKBOX_EXECUTABLE, args: ["mcp"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(`${TEST_URL}/mcp`), { requestInit }),
);

async function call(name, given) {
  const result = await client.callTool({ name, arguments: { box, ...given } });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.content;
}

assert.equal((await client.listTools()).tools.length, 15);
await call("open", { url: "localhost:8000/form.html" });
const [, name] = (await call("snapshot"))[0].text.match(/(@e\d+) textbox "Name"/);
await call("fill", { target: name, value: "Ada" });
await call("act", { steps: [{ select: { target: "Size", options: ["Medium"] } }, { check: "Gift" }] });
const [image, { text }] = await call("click", { target: "Save", screenshot: true });
assert.equal(image.mimeType, "image/png");
assert.match(text, /All saved/);
await client.close();
