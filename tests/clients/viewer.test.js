import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { test } from "node:test";
import { assertShows, boxWithPage, deskbox, eventually, fieldOf, open, placeOf, run } from "./browsing.js";

const box = await boxWithPage();
const ask = async (script) => JSON.parse(await deskbox("eval", box, script));
const reset = () => deskbox("open", box, "/tmp/fixtures/input.html");

async function takeOver(options, ...flags) {
  await reset();
  const page = await open(await deskbox("takeover", box, ...flags), options);
  await page.getByText(/You (are in|share) control/).waitFor();
  await assertShows(page, box);
  return page;
}

async function handBack(page) {
  await page.getByRole("button", { name: "Hand back" }).click();
  await page.getByText("Watching only").waitFor();
}

test("a watcher sees the exact screen, the pointer and its clicks, on any screen", async () => {
  const page = await open(await deskbox("view", box), { viewport: { width: 640, height: 900 } });
  await deskbox("exec", box, "--", "sh", "-c", "seq 9000 | xargs -n 20 > /tmp/numbers.txt");
  await deskbox("open", box, "/tmp/numbers.txt");
  for (const direction of ["down", "down", "up"]) await deskbox("scroll", box, direction, "2", "--at", "600,400");
  await assertShows(page, box);
  assert.equal((await page.locator("canvas").boundingBox()).width, 640);

  const ring = page.locator(".ring").waitFor({ state: "attached" });
  await deskbox("click", box, "960,400", "--no-wait");
  await ring;
  const [x, y] = await placeOf(page, 960, 400);
  await eventually(true, async () => {
    const pointer = await page.locator(".pointer").boundingBox();
    return Math.hypot(pointer.x - x, pointer.y - y) < 2;
  });
  await page.mouse.click(...(await placeOf(page, 100, 300)));
  assert.equal(await deskbox("pointer", box), "960,400");

  await deskbox("launch", box, "mousepad", "--screen", "2");
  await page.getByLabel("Screen", { exact: true }).selectOption("Screen 2");
  await assertShows(page, box, ["--screen", "2"]);
});

test("a person types, copies both ways and hands back, and a program's click waits for that", async () => {
  const page = await takeOver();
  await assert.rejects(deskbox("click", box, "500,500"), /a person has taken over/);
  await page.mouse.click(...(await placeOf(page, 300, 150)));
  await page.keyboard.type("Жук 東京");
  await eventually("Жук 東京", () => fieldOf(box));

  await page.keyboard.press("Control+a");
  await page.keyboard.press("Control+c");
  await eventually("Жук 東京", () => page.evaluate(() => navigator.clipboard.readText()));
  await page.evaluate(() => navigator.clipboard.writeText("from the person 🙂"));
  await page.keyboard.press("Control+v");
  await eventually("from the person 🙂", () => fieldOf(box));

  await page.getByRole("button", { name: "Clipboard" }).click();
  await page.getByLabel("The box's clipboard").fill("by hand");
  await page.getByRole("button", { name: "Send to the box" }).click();
  await eventually("by hand", () => deskbox("clipboard", "get", box));

  await page.mouse.click(...(await placeOf(page, 700, 600)), { button: "right" });
  await page.keyboard.down("Shift");
  await page.mouse.dblclick(...(await placeOf(page, 640, 500)));
  await page.keyboard.up("Shift");
  await page.mouse.wheel(0, 240);
  await page.keyboard.press("F8");
  await page.keyboard.press("Enter");
  await page.getByText("Watching only").waitFor();

  await deskbox("click", box, "500,500");
  const buttons = [
    "0 at 300,150",
    "2 at 700,600",
    "0 at 640,500 with shift",
    "0 at 640,500 with shift",
    "0 at 500,500",
  ];
  assert.deepEqual(
    await ask("only('mousedown')"),
    buttons.map((press) => `mousedown ${press}`),
  );
  assert.deepEqual(await ask("[wheel, only('dblclick').length, received.includes('keydown a with ctrl')]"), [
    [0, 2],
    1,
    true,
  ]);
});

test("input methods, dead keys and other layouts send what they mean", async () => {
  const page = await takeOver();
  const browser = await page.context().newCDPSession(page);
  const key = async (key, code, modifiers) => {
    for (const type of ["keyDown", "keyUp"])
      await browser.send("Input.dispatchKeyEvent", { type, key, code, modifiers });
  };
  for (const [steps, text] of [
    [["と", "とうきょう"], "東京"],
    [["´"], "é"],
  ]) {
    for (const step of steps)
      await browser.send("Input.imeSetComposition", { text: step, selectionStart: 0, selectionEnd: 0 });
    await browser.send("Input.insertText", { text });
  }
  // German has / on Shift+7 and z on the key of y.
  await key("/", "Digit7", 8);
  await key("z", "KeyY", 0);
  await eventually("東京é/z", () => fieldOf(box));
  await key("ф", "KeyA", 2);
  await key("ё", "Backquote", 0);
  await eventually("ё", () => fieldOf(box));
  await handBack(page);
});

test("a finger taps and swipes", async () => {
  const page = await takeOver({ viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true }, "--shared");
  const [browser, [x, y]] = [await page.context().newCDPSession(page), await placeOf(page, 640, 700)];
  await page.touchscreen.tap(x, y);
  await eventually(1, () => ask("only('mouseup').length"));
  await page.getByRole("button", { name: "Special keys" }).tap();
  await page.getByRole("button", { name: "Escape" }).tap();
  await eventually(true, () => ask("received.includes('keyup Escape')"));
  await page.getByRole("button", { name: "Close" }).tap();
  // The swipe comes last, since a browser takes the next tap for an end to its fling.
  for (const [type, rise] of [["touchStart", 0], ["touchMove", 40], ["touchMove", 80], ["touchEnd"]]) {
    await browser.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: type === "touchEnd" ? [] : [{ x, y: y - rise }],
    });
  }
  await eventually([[0, 2], 1], () => ask("[wheel, only('mouseup').length]"));
    await handBack(page);
});

test("the server refuses input on a link for watching", async () => {
  await reset();
  await deskbox("takeover", box, "--shared");
  const page = await open(await deskbox("view", box));
  const farewell = await page.evaluate(
    () =>
      new Promise((resolve) => {
        const socket = new WebSocket(`${location.href.replace("http", "ws")}/screen`);
        socket.onopen = () => {
          for (const message of [{ hello: {} }, { input: { text: "no" } }]) socket.send(JSON.stringify(message));
        };
        socket.onclose = ({ code, reason }) => resolve(`${code} ${reason}`);
      }),
  );
  assert.equal(farewell, "4403 this link is only for watching");
  await deskbox("handback", box);
  assert.equal(await fieldOf(box), "");
});

test("a link asks for its password, and says when it has ended", async () => {
  const link = await run(["view", box, "--password", "--ttl", "8s"], { input: "sésame\n" });
  const page = await open(link);
  for (const [password, outcome] of [
    ["wrong", "The password is wrong."],
    ["sésame", "Watching only."],
  ]) {
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
    await page.getByText(outcome).waitFor();
  }
  await page.getByText("This link has ended.").waitFor();
  assert.equal((await page.goto(link)).status(), 401);
  await page.getByText("The link has expired").waitFor();
});

test("a viewer finds its way back after a restart of the server", async (context) => {
  const env = { DESKBOX_HOME: mkdtempSync("/var/tmp/deskbox-test-") };
  const own = await run(["new", "--network", "none"], { env });
  context.after(async () => {
    for (const argv of [["rm", own], ["shutdown"]]) await run(argv, { env });
    rmSync(env.DESKBOX_HOME, { recursive: true });
  });
  const page = await open(await run(["takeover", own, "--shared"], { env }));
  await page.getByText("You share control").waitFor();
  await run(["shutdown"], { env });
  await page.getByText("Reconnecting…").waitFor();
  await run(["launch", own, "mousepad"], { env });
  await page.getByText("You share control").waitFor();
  await assertShows(page, own, [], env);
});
