// Runs MCP's conformance suite. It sends no token, so a proxy adds that, and leaves every other header alone.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";

// Each of these is matched against "SCENARIO CHECK". Every other check must pass, without a warning.
const INAPPLICABLE = [
  // They call the suite's own fixture tools and resources, by name.
  /^resources-(read-|templates-read)/,
  /^(tools-call-|elicitation-|json-schema-|input-required-result-|http-custom-header-)/,
  /^server-stateless sep-2575-(server-rejects-undeclared|missing-capability|http-server-no-independent|server-no-log)/,
  // They are for capabilities that the server does not declare.
  /^(prompts-|resources-(un)?subscribe|completion-|logging-|tasks-)/,
  /^caching sep-2549-prompts-/,
  // A server may do without sessions, and this one does.
  /^server-sse-\S+ \S+-session$/,
];
const LEAST_PASSED = { "2025-11-25": 9, "2026-07-28": 46 };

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
for (const [revision, least] of Object.entries(LEAST_PASSED)) {
  const results = mkdtempSync(`${tmpdir()}/conformance-`);
  const flags = ["--url", `http://localhost:${proxy.address().port}/mcp`, "--requirements", revision, "-o", results];
  await once(spawn(process.execPath, [suite, "server", ...flags], { stdio: "ignore" }), "exit");
  const checks = globSync("*/checks.json", { cwd: results }).flatMap((file) => {
    const scenario = file.match(/^server-(.*)-\d{4}-\d\d-\d\dT/)[1];
    return JSON.parse(readFileSync(`${results}/${file}`)).map((check) => ({ ...check, name: `${scenario} ${check.id}` }));
  });
  rmSync(results, { recursive: true });
  const applicable = checks.filter(({ name }) => !INAPPLICABLE.some((pattern) => pattern.test(name)));
  const having = (...statuses) => applicable.filter(({ status }) => statuses.includes(status));
  console.log(`${revision}: ${having("SUCCESS").length} passed, and ${checks.length - applicable.length} do not apply`);
  assert.deepEqual(having("FAILURE", "WARNING"), []);
  assert.ok(having("SUCCESS").length >= least);
}
process.exit();
