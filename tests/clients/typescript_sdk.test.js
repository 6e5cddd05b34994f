import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createReadStream, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client, DeskboxError } from "../../sdk/typescript/lib/index.js";

const client = new Client();
const box = await client.lease();
after(() => box.remove());

async function eventually(ask) {
  for (const deadline = Date.now() + 30_000; !(await ask()); await setTimeout(50)) assert.ok(Date.now() < deadline);
}

const widthOf = (png) => Buffer.from(png).readUInt32BE(16);
const exists = async (id) => (await client.listBoxes()).boxes.some((info) => info.id === id);

test("actions settle unless told not to", async () => {
  await box.open("/usr/share/deskbox/welcome.html");
  const filled = await box.fill("role:textbox", "Жук", { observe: { screenshot: { scale: 0.5 } } });
  assert.ok(filled.report.settled);
  assert.equal(widthOf(filled.screenshot.data), 640);
  assert.equal((await box.key("End", { observe: { settle: false } })).report, undefined);
  const batch = await box.act([{ type: "!" }], { observe: { screenshot: {} } });
  assert.equal(widthOf(batch.observation.screenshot.data), 1280);
  assert.deepEqual((await box.eval("({ typed: message.value })")).value, { typed: "Жук!" });
});

test("a client holds its lease, and types secrets by name", async () => {
  await client.setSecret("pin", "4711-0815");
  await box.leaseScreen();
  await assert.rejects(new Client().box(box.id).key("a"), /is leased to/);
  await box.fill("role:textbox", "", { secret: "pin" });
  await box.releaseScreen();
  assert.deepEqual((await box.eval("[message.value, message.value.length]")).value, ["[secret:pin]", 9]);
});

test("errors have the one shape", async () => {
  await assert.rejects(box.key("Entr"), { code: "invalid_argument", hint: "did you mean `Enter`?", retryable: false });
  await assert.rejects(box.readBytes("nothing"), DeskboxError);
  await assert.rejects(box.act([{ key: "Shift" }, { click: "@e99999" }]), /step 2: /);
  await assert.rejects(box.exec(["cat"], { stdin: Buffer.from("test") }), /takes text/);
  await assert.rejects(new Client().box(box.id).writeFile("copy", createReadStream("nothing")), { code: "ENOENT" });
  assert.equal((await box.writeFile("three", new ArrayBuffer(3))).size_bytes, 3);
  await assert.rejects(client.box("../health").inspect(), /no box/);
  await assert.rejects(new Client({ server: "127.0.0.1:1" }).health(), { code: "unavailable", retryable: true });
  await assert.rejects(new Client({ server: process.env.TEST_URL, token: "x" }).listBoxes(), /token/);
  await assert.rejects(box.exec(["sleep", "100"], { signal: AbortSignal.timeout(100) }), { name: "TimeoutError" });
});

test("files of any size go both ways, over TCP too", async () => {
  const same = new Client({ server: process.env.TEST_URL, token: process.env.TEST_TOKEN }).box(box.id);
  const chunk = randomBytes(1 << 20);
  async function* chunks(count, failure) {
    for (let sent = 0; sent < count; sent++) yield chunk;
    if (failure) throw failure;
  }
  await same.writeFile("a b/é&.bin", chunks(40));
  await assert.rejects(same.writeFile("a b/é&.bin", chunks(1, new Error("the disk went away"))), /the disk went away/);
  await assert.rejects(same.writeFile("/etc/denied", chunks(40)), { code: "permission_denied" });
  assert.ok(Buffer.concat(Array(40).fill(chunk)).equals(await same.readBytes("a b/é&.bin")));
  await box.setClipboard({ data: chunk.subarray(3, 9), mime_type: "application/x-six" });
  assert.deepEqual((await box.getClipboard({ mime_type: "application/x-six" })).data, chunk.subarray(3, 9));
});

test("streams arrive as they happen and end with their reader", async () => {
  for await (const event of box.execStream(["sh", "-c", "echo first; exec sleep 4321"])) {
    assert.equal(`${event.stdout}`, "first\n");
    break;
  }
  await eventually(async () => (await box.exec(["pgrep", "-f", "sleep 432[1]"])).exit_code === 1);
  for await (const frame of box.frames()) {
    assert.equal(widthOf(frame.image.data), 1280);
    break;
  }
  const brief = await client.lease();
  await assert.rejects(async () => {
    for await (const _ of brief.execStream(["sh", "-c", "echo up; sleep 100"])) await brief.remove();
  }, /removed/);
  await brief[Symbol.asyncDispose]();
});

test("a request id runs once", async () => {
  const [first, second] = await Promise.all([1, 2].map(() => box.exec(["mktemp"], { request_id: "once" })));
  assert.equal(first.stdout, second.stdout);
});

test("a leased box lives as long as its program", async () => {
  const script = `const { Client } = await import("${import.meta.resolve("../../sdk/typescript/lib/index.js")}");
    console.log((await new Client().lease({ placement: { lease: "2s" } })).id); process.stdin.resume();`;
  const holder = spawn(process.execPath, ["--input-type=module", "-e", script]);
  const id = `${await once(holder.stdout, "data")}`.trim();
  await setTimeout(3000);
  assert.ok(await exists(id));
  holder.kill("SIGKILL");
  await eventually(async () => !(await exists(id)));
});

test("the server is started, and started again", async (context) => {
  const [scratch, shared] = [mkdtempSync(`${tmpdir()}/deskbox-`), process.env.DESKBOX_HOME];
  context.after(() => {
    process.env.DESKBOX_HOME = shared;
    rmSync(scratch, { recursive: true });
  });
  process.env.DESKBOX_HOME = `${scratch}/${"long".repeat(30)}`;
  const own = new Client();
  for (const _ of [1, 2]) {
    assert.deepEqual(await Promise.all([own.listBoxes(), own.listBoxes()]), [{ boxes: [] }, { boxes: [] }]);
    execFileSync(process.env.DESKBOX_EXECUTABLE, ["shutdown"]);
  }
  writeFileSync(`${process.env.DESKBOX_HOME}/config.toml`, "[sever]");
  await assert.rejects(own.listBoxes(), /sever/);
});
