// An exported trace, whose data is in the page itself.

import { brand } from "./icons.js";
import { themeButton } from "./theme.js";
import { Timeline } from "./timeline.js";

const dataOf = (kind) => [...document.querySelectorAll(`script.${kind}`)].map((script) => JSON.parse(script.text));
const [[trace], steps] = [dataOf("trace"), dataOf("step")];
const images = new Map(steps.flatMap((step) => Object.entries(step.images)));
const timeline = new Timeline(trace.name || trace.id, async (frame) => images.get(frame), {
  leading: brand(),
  trailing: themeButton(),
});
document.title = `Trace of ${trace.name || trace.id} · deskbox`;
document.body.prepend(timeline.element);
for (const step of steps) timeline.add(step);
timeline.choose(0);
