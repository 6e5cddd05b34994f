// The viewer as an MCP App. It speaks JSON-RPC with the host that frames it.

import { make } from "./elements.js";
import { setTheme } from "./theme.js";
import { Viewer } from "./viewer.js";

const viewer = new Viewer();
const frame = make("main.inline", {}, viewer.element);
const awaited = new Map();
let hasLink = false;

const tell = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const request = (method, params) =>
  new Promise((resolve) => tell({ id: awaited.set(awaited.size + 1, resolve).size, method, params }));

function showResult(result) {
  const link = result?._meta?.["deskbox/link"];
  if (hasLink) return;
  hasLink = Boolean(link);
  if (link) viewer.open(link);
  else viewer.end("there is no screen to show");
}

const handlers = {
  "ui/notifications/tool-result": showResult,
  // A request for help has no result until it is over.
  async "ui/notifications/tool-input"({ arguments: { box, screen, reason } = {} }) {
    if (!reason) return;
    showResult(await request("tools/call", { name: "view", arguments: { box, screen } }));
  },
  "ui/notifications/host-context-changed": ({ theme }) => theme && setTheme(theme),
  "ui/resource-teardown": () => viewer.close(),
  ping() {},
};

addEventListener("message", ({ source, data: { id, method, params, result } }) => {
  if (source !== parent) return;
  if (!method) return awaited.get(id)?.(result);
  const isKnown = Object.hasOwn(handlers, method);
  if (isKnown) handlers[method](params ?? {});
  if (id !== undefined)
    tell(isKnown ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
});

document.body.prepend(frame);
const { hostContext } = await request("ui/initialize", {
  appInfo: { name: "deskbox", version: "1" },
  appCapabilities: {},
  protocolVersion: "2026-01-26",
});
setTheme(hostContext?.theme);
tell({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() =>
  tell({ method: "ui/notifications/size-changed", params: { height: frame.offsetHeight } }),
).observe(frame);
