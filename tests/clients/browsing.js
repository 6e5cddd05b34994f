// What the tests of the pages share: a real browser, and the command line.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { after, afterEach } from "node:test";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

const { DESKBOX_EXECUTABLE, DESKBOX_PEERS } = process.env;
const DISPLAY_FLAGS = process.env.DESKBOX_TEST_WAYLAND ? ["--wayland"] : [];
const { chromium } = createRequire(`${DESKBOX_PEERS}/`)("playwright-core");
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-background-networking", "--no-proxy-server"],
});
const faults = [];
after(() => browser.close());
afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  assert.deepEqual(faults.splice(0), []);
});

export async function open(url, options = {}) {
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ viewport: { width: 1400, height: 950 }, permissions, ...options });
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  await page.goto(url);
  return page;
}

/** Resolves with what it prints, or rejects with its error. */
export function deskbox(...argv) {
  return run(argv, {});
}

export function run(argv, { env, input = "", encoding = "utf8" }) {
  return new Promise((resolve, reject) => {
    const done = (error, output, said) => (error ? reject(new Error(said)) : resolve(output.trim?.() ?? output));
    execFile(DESKBOX_EXECUTABLE, argv, { env: { ...process.env, ...env }, encoding, maxBuffer: 1 << 26 }, done)
      .stdin.on("error", () => {})
      .end(input);
  });
}

export async function eventually(expected, ask) {
  const deadline = Date.now() + 30_000;
  for (let answer = await ask(); !isDeepStrictEqual(answer, expected); answer = await ask()) {
    if (Date.now() > deadline) assert.deepEqual(answer, expected);
    await setTimeout(50);
  }
}

/** A box that shows the fixture `input.html`. */
export async function boxWithPage(...flags) {
  const box = await deskbox("new", "--network", "none", ...DISPLAY_FLAGS, ...flags);
  await deskbox("cp", "../fixtures", `${box}:/tmp/`);
  await deskbox("open", box, "/tmp/fixtures/input.html");
  return box;
}

/** It only reads, so it works during a takeover. */
export async function fieldOf(box) {
  return JSON.parse(await deskbox("find", box, "css:#field", "--json")).elements[0].value;
}

/** Waits until a page's canvas has the very pixels of a screenshot. */
export function assertShows(page, box, flags = [], env = {}) {
  const compare = async (canvas, bytes) => {
    const shot = await createImageBitmap(new Blob([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))]));
    const pixelsOf = (source) => {
      const copy = new OffscreenCanvas(shot.width, shot.height).getContext("2d");
      copy.drawImage(source, 0, 0);
      return new Uint32Array(copy.getImageData(0, 0, shot.width, shot.height).data.buffer);
    };
    if (canvas.width !== shot.width || canvas.height !== shot.height) return "another size";
    const wanted = pixelsOf(shot);
    return pixelsOf(canvas).filter((pixel, index) => pixel !== wanted[index]).length;
  };
  return eventually(0, async () => {
    const shot = await run(["screenshot", box, "-", ...flags], { encoding: "buffer", env });
    return page.locator("canvas").evaluate(compare, shot.toString("base64"));
  });
}

/** Where a point of the box's 1280 pixels wide screen is in the page. */
export async function placeOf(page, x, y) {
  const canvas = await page.locator("canvas").boundingBox();
  return [canvas.x + ((x + 0.5) * canvas.width) / 1280, canvas.y + ((y + 0.5) * canvas.width) / 1280];
}
