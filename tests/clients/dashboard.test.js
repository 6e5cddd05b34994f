import assert from "node:assert/strict";
import { test } from "node:test";
import { assertShows, boxWithPage, deskbox, eventually, fieldOf, open, run } from "./browsing.js";

const { TEST_URL, TEST_TOKEN } = process.env;
const HOSTILE = "<img src=x onerror=alert(1)><b>bold</b>";
const stateOf = async (box) => JSON.parse(await deskbox("inspect", box, "--json")).state;

/** Reaches a control with Tab alone, and presses Enter on it. */
async function pressByKeyboard(page, control) {
  await control.waitFor();
  for (let count = 0; !(await control.evaluate((element) => element === document.activeElement)); count++) {
    assert.ok(count < 40, "Tab does not reach it");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

test("a token signs in, and the keyboard alone creates, pauses and removes a box", async () => {
  const page = await open(TEST_URL);
  for (const [token, outcome] of [
    ["wrong", "The token is wrong"],
    [TEST_TOKEN, "No boxes yet"],
  ]) {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByText(outcome).waitFor();
  }
  const press = (name, role = "button") => pressByKeyboard(page, page.getByRole(role, { name, exact: true }));
  await press("New box");
  await page.keyboard.type("no spaces\n");
  await page.getByText("cannot be a box's name").waitFor();
  await page.getByLabel("Name").fill("made");
  await page.keyboard.press("Enter");
  await page.getByText("1 of 1 running").waitFor();
  await page.getByRole("dialog").waitFor({ state: "detached" });

  const thumbnail = page.locator(".thumbnail img");
  await thumbnail.waitFor();
  const empty = await thumbnail.getAttribute("src");
  await deskbox("launch", "made", "mousepad");
  await page.getByText("launch mousepad").waitFor();
  await eventually(true, async () => (await thumbnail.getAttribute("src")) !== empty);

  await press("Pause made");
  await eventually("paused", () => stateOf("made"));
  await press("Resume made");
  await press("made", "link");
  await assertShows(page, "made");
  await press("Remove made");
  await press("Remove");
  await page.getByText("No boxes yet").waitFor();
  await assert.rejects(stateOf("made"), /there is no box/);
});

test("what comes from a box stays text", async () => {
  const box = await boxWithPage("--label", `note=${HOSTILE}`);
  const page = await open(`${await deskbox("dashboard")}#${box}`);
  await deskbox("launch", box, "terminal", "--", `--title=${HOSTILE}`);
  await deskbox("open", box, `data:text/html,<title>${encodeURIComponent(HOSTILE)}</title>`);
  const asking = assert.rejects(deskbox("ask", box, HOSTILE), /was dismissed/);
  for (const place of [".outcome:has-text('opened window')", ".question p", "dd"]) {
    await page.locator(place, { hasText: HOSTILE }).first().waitFor();
  }
  await page.getByRole("link", { name: "All boxes" }).click();
  await page.getByRole("button", { name: "Dismiss" }).click();
  await asking;
  assert.equal(await page.locator("img[src=x], b:text-is('bold')").count(), 0);
  await deskbox("rm", box);
});

test("on a phone, a person approves a call and answers a request for help", async () => {
  const phone = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true, colorScheme: "dark" };
  const page = await open(await deskbox("dashboard"), phone);
  await page.getByText("No boxes yet").waitFor();
  const box = await boxWithPage("--approve", "commands");
  const tap = (name) => page.getByRole("button", { name, exact: true }).tap();
  const assertFits = async () => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);

  const allowed = deskbox("exec", box, "--", "echo", "hello there");
  await page.getByText("exec echo 'hello there'").waitFor();
  await assertFits();
  await tap("Allow");
  assert.equal(await allowed, "hello there");
  const denied = assert.rejects(deskbox("launch", box, "mousepad"), /they denied it/);
  await page.getByText('launch app="mousepad"').waitFor();
  await tap("Deny");
  await denied;

  const asking = deskbox("ask", box, "Type the code");
  await tap("Take over");
  await page.getByText("You are in control").waitFor();
  await page.reload();
  await assertShows(page, box);
  await assertFits();
  await tap("Keyboard");
  await page.keyboard.insertText("4711");
  await eventually("4711", () => fieldOf(box));
  await tap("Hand back");
  await page.getByLabel("A note for the program").fill("typed");
  await page.keyboard.press("Enter");
  assert.match(await asking, /with the note "typed"[\s\S]*4711/);
});

test("its link is good for the dashboard's own calls alone", async () => {
  const page = await open(await deskbox("dashboard"));
  const mounting = { placement: { mounts: ["/tmp:/mnt"] } };
  for (const [operation, request] of [
    ["create_token", { name: "mine" }],
    ["dashboard", {}],
    ["create_box", mounting],
  ]) {
    const answer = await page.evaluate(
      (order) =>
        new Promise((resolve) => {
          const socket = new WebSocket(`${location.href.replace("http", "ws")}/calls`);
          socket.onopen = () => socket.send(JSON.stringify(order));
          socket.onmessage = ({ data }) => resolve(JSON.parse(data));
        }),
      { id: 1, operation, request },
    );
    assert.equal(answer.error.code, "permission_denied");
  }
});

test("a trace is a timeline with frames, in the dashboard and as a file", async () => {
  const box = await boxWithPage("--name", "traced");
  await run(["screenshot", box, "-"], { encoding: "buffer" });
  const page = await open(await deskbox("dashboard"));
  await page.getByRole("link", { name: "Traces" }).click();
  await page.getByRole("link", { name: "traced" }).click();
  await page.getByText("The screen at this step").waitFor();
  await deskbox("exec", box, "--", "echo", `</script>${HOSTILE}`);
  await deskbox("rm", box);
  await page.getByRole("button", { name: "Pin" }).click();
  await page.getByRole("button", { name: "Unpin" }).waitFor();

  const file = `${process.env.DESKBOX_HOME}/trace.html`;
  await deskbox("trace", box, "--export", file);
  for (const shown of [page, await open(`file://${file}`)]) {
    await shown.getByRole("option", { name: "removed" }).click();
    await shown.keyboard.press("ArrowUp");
    await shown.locator(".step-facts > p", { hasText: `</script>${HOSTILE}` }).waitFor();
    await shown.getByText("as it was last seen, at step 5").waitFor();
    await eventually(1280, () => shown.getByAltText("The screen").evaluate((image) => image.naturalWidth));
    assert.equal(await shown.locator("img[src=x], b:text-is('bold')").count(), 0);
  }
});
