// Runs MCP's conformance suite. It sends no token, so a proxy adds that, and leaves every other header alone.

import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";

const { TEST_URL, TEST_TOKEN } = process.env;
const proxy = http.createServer((request, response) => {
  const headers = [...request.rawHeaders, "Authorization", `Bearer ${TEST_TOKEN}`];
  const onward = http.request(TEST_URL + request.url, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  request.pipe(onward.on("error", () => response.destroy()));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const suite = `${import.meta.dirname}/../../node_modules/.bin/conformance`;
const flags = ["server", "--url", `http://localhost:${proxy.address().port}/mcp`, ...process.argv.slice(2)];
const [status] = await once(spawn(process.execPath, [suite, ...flags], { stdio: "inherit" }), "exit");
process.exit(status);
