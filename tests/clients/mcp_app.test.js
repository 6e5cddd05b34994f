// The official client and the official host bridge, with the app in a sandboxed frame of a real browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { AppBridge, getToolUiResourceUri, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import { assertShows, deskbox, eventually, fieldOf, open, placeOf } from "./browsing.js";

const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } };
const client = new Client({ name: "test", version: "1" }, { capabilities });
await client.connect(
  new StdioClientTransport({ command: process.env.DESKBOX_EXECUTABLE, args: ["mcp"], env: process.env }),
);
after(() => client.close());

/** Shows a tool's app as a host would, under the policy that its resource asks for. */
async function host(tool) {
  const uri = getToolUiResourceUri((await client.listTools()).tools.find(({ name }) => name === tool));
  const [{ text, mimeType, _meta }] = (await client.readResource({ uri })).contents;
  assert.equal(mimeType, RESOURCE_MIME_TYPE);
  const policy = `default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; connect-src ${_meta.ui.csp.connectDomains.join(" ")}`;
  const page = await open(`${process.env.TEST_URL}/v1/health`);
  const transport = {
    async start() {},
    async close() {},
    send: (message) => page.evaluate((message) => frames[0].postMessage(message, "*"), message),
  };
  const bridge = new AppBridge(
    client,
    { name: "host", version: "1" },
    { serverTools: {} },
    { hostContext: { theme: "dark" } },
  );
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  bridge.onsizechange = ({ height }) =>
    page
      .locator("iframe")
      .evaluate((frame, height) => (frame.height = height), height)
      .catch(() => {});
  await bridge.connect(transport);
  await page.exposeFunction("relay", (message) => transport.onmessage(message));
  await page.evaluate(
    (srcdoc) => {
      addEventListener("message", ({ data }) => window.relay(data));
      document.body.replaceChildren(
        Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", width: 800, srcdoc }),
      );
    },
    text.replace("<title>", `<meta http-equiv="Content-Security-Policy" content="${policy}"><title>`),
  );
  await initialized;
  return [bridge, page, page.frameLocator("iframe")];
}

test("a new box is shown, by a link that the model does not see", async () => {
  const [bridge, , app] = await host("create_box");
  const result = await client.callTool({ name: "create_box", arguments: { name: "shown" } });
  assert.doesNotMatch(JSON.stringify([result.content, result.structuredContent]), /http|\/t\//);
  await bridge.sendToolInput({ arguments: { name: "shown" } });
  await bridge.sendToolResult(result);
  await assertShows(app, "shown");
});

test("a person answers a model's request for help inside the app", async () => {
  await deskbox("cp", "../fixtures", "shown:/tmp/");
  await deskbox("open", "shown", "/tmp/fixtures/input.html");
  const [bridge, page, app] = await host("ask_for_help");
  const request = { name: "ask_for_help", arguments: { box: "shown", reason: "Type the code" } };
  const asking = client.callTool(request);
  await bridge.sendToolInput(request);
  await app.getByRole("button", { name: "Take over" }).click();
  await app.getByText("You are in control").waitFor();
  const refused = await client.callTool({ name: "click", arguments: { box: "shown", target: "5,5" } });
  assert.match(refused.content[0].text, /a person has taken over.*`ask_for_help` waits/);
  await assertShows(app, "shown");
  await page.mouse.click(...(await placeOf(app, 300, 150)));
  await page.keyboard.type("4711");
  await eventually("4711", () => fieldOf("shown"));
  await app.getByRole("button", { name: "Hand back" }).click();
  await app.getByLabel("A note for the program").fill("typed");
  await page.keyboard.press("Enter");
  assert.match((await asking).content[0].text, /with the note "typed"[\s\S]*4711/);
});
