// The dialog that starts a box.

import { field, fill, form, make, sentence, showDialog } from "./elements.js";
import { button } from "./icons.js";

function choice(name, options) {
  return make(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => make("option", { value }, text)),
  );
}

function requestOf(values) {
  const text = (name) => values.get(name).trim();
  const spec = { url: text("url"), size: text("size"), network: text("network"), apps: values.getAll("app") };
  return { name: text("name"), spec: { ...spec, approve: values.getAll("approve").filter(Boolean) } };
}

export function showCreation(calls) {
  const apps = make("div.checks");
  const [progress, step] = [
    make("progress", { hidden: true, "aria-label": "Progress" }),
    make("p.quiet", { role: "status" }),
  ];
  const problem = make("p.problem", { role: "alert" });
  const start = button("Start", null, "primary");

  async function create(values) {
    const request = requestOf(values);
    [start.disabled, problem.textContent, step.textContent] = [true, "", "Starting…"];
    try {
      await calls.call("build_image", { spec: request.spec }, (built) => {
        progress.hidden = Boolean(built.image);
        progress.value = built.fraction;
        step.textContent = built.image ? "Starting…" : `Building its image, once: ${built.step}`;
      });
      await calls.call("create_box", request);
      dialog.close();
    } catch ({ message, hint }) {
      problem.textContent = [message, hint].filter(Boolean).map(sentence).join(" ");
      [start.disabled, progress.hidden, step.textContent] = [false, true, ""];
    }
  }

  const sizes = ["1280x800", "1440x900", "1920x1080", "1024x768"].map((size) => [size, size.replace("x", "×")]);
  const consent = { "": "Nothing", input: "Input", commands: "Commands", changes: "Every change", all: "Every call" };
  const fields = [
    field("Name", make("input", { name: "name", placeholder: "Optional", maxLength: 63, autocomplete: "off" })),
    field(
      "Page to open",
      make("input", { name: "url", placeholder: "Optional", inputMode: "url", autocapitalize: "off" }),
    ),
    make(
      "div.row",
      {},
      field("Screen", choice("size", Object.fromEntries(sizes))),
      field("Network", choice("network", { internet: "Internet", none: "None" })),
      field("Ask me before", choice("approve", consent)),
    ),
    make("fieldset", {}, make("legend", {}, "More apps"), apps),
  ];
  const buttons = make(
    "div.buttons",
    {},
    button("Cancel", () => dialog.close()),
    start,
  );
  const dialog = showDialog("New box", form("", create, ...fields, progress, step, problem, buttons));

  const check = ({ name, summary }) =>
    make("label", { title: summary }, make("input", { type: "checkbox", name: "app", value: name }), name);
  calls.call("list_apps", {}).then(
    (catalog) => fill(apps, catalog.apps.filter((app) => !app.in_base).map(check)),
    () => apps.parentNode.remove(),
  );
}
