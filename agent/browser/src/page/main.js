// What the agent calls. It runs in a world of its own, which the page's scripts cannot reach.

import { aimAt, checkPassage, expectPointer, isReachable, placeOfFrame, scrollToNode, seenPointer } from "./aim.js";
import { contentBelow } from "./content.js";
import { describe, row, withoutRepeats } from "./entries.js";
import { checkUsable, chooseOption, fieldOf, fillField, held, invokeAction, optionsOf, takeFocus } from "./fields.js";
import { closedRoots, elementOf, focusedElement, nodeAt, numberOf, painted, Refusal } from "./nodes.js";
import { entriesBelow } from "./tree.js";
import { suspects } from "./walk.js";

const metrics = () => [screenX, screenY, outerWidth, outerHeight, innerWidth, innerHeight, devicePixelRatio];

const look = (number) => [row(describe(nodeAt(number)), true), metrics()];

const methods = {
  tree(root, reading, version) {
    const [entries, isCut] = entriesBelow(nodeAt(root), reading);
    const wanted = reading.reachable ? entries.filter(({ node }) => isReachable(node)) : entries;
    const rows = wanted.map((entry) => row(entry, reading.rects, reading.brief));
    return [...withoutRepeats(rows, version), isCut, suspects.length > 0];
  },
  describe: look,
  content: (root, asHtml) => contentBelow(nodeAt(root), asHtml),
  metrics,
  async aim(number, mustBeEnabled, mayScroll) {
    const point = await aimAt(nodeAt(number), mustBeEnabled, mayScroll);
    return [point, ...look(number)];
  },
  scrollTo: (number) => scrollToNode(nodeAt(number)),
  placeOfFrame: (number) => placeOfFrame(nodeAt(number)),
  checkPassage: (number, x, y) => checkPassage(nodeAt(number), x, y),
  expectPointer,
  seenPointer,
  painted,
  hasFocus: () => document.hasFocus(),
  origin: () => window.origin,
  atPassword(anywhere) {
    const element = focusedElement();
    const isPassword = element?.type === "password" || /password/.test(element?.autocomplete ?? "");
    return isPassword || (anywhere && Boolean(document.querySelector("input[type=password]")));
  },
  focusedFrame() {
    const element = focusedElement();
    // With the focus inside it, a host that shows no active element has a closed root, which may hide a frame.
    if (element && element !== document.body && !element.matches(":focus,iframe,frame,object,embed")) {
      throw new Refusal("refused", "the frame that has the focus cannot be told", "use `fill`");
    }
    return element?.matches("iframe,frame,object,embed") ? numberOf(element) : null;
  },
  focus(number) {
    const element = fieldOf(nodeAt(number));
    checkUsable(element);
    if (!takeFocus(element)) throw new Refusal("refused", "does not take the focus", "use `click`");
  },
  async fill(number, value, needsFocus) {
    if (needsFocus && !document.hasFocus()) return "Unfocused";
    const element = fieldOf(nodeAt(number));
    return (await fillField(element, value))
      ? "Selected"
      : { Holds: [held(element), element.isConnected ? look(number) : null] };
  },
  held: (number) => [held(fieldOf(nodeAt(number))), look(number)],
  options: (number) => optionsOf(fieldOf(nodeAt(number))).map((entry) => row(entry, true)),
  choose: (number, option, isSelected) => chooseOption(fieldOf(nodeAt(number)), nodeAt(option), isSelected),
  invoke: (number, action) => invokeAction(nodeAt(number), action),
  /** Resolves after `still` milliseconds without a change of the content, or with false after `patience`. */
  quiet: (still, patience) =>
    new Promise((resolve) => {
      const end = (isQuiet) => {
        observer.disconnect();
        resolve(isQuiet);
      };
      let timer = setTimeout(end, still, true);
      const observer = new MutationObserver(() => {
        clearTimeout(timer);
        timer = setTimeout(end, still, true);
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true });
      setTimeout(end, patience, false);
    }),
};

/** The answer is one string, which the protocol carries far faster than a structure. */
async function answer(method, parameters) {
  try {
    return JSON.stringify({ Ok: (await methods[method](...parameters)) ?? null });
  } catch (error) {
    return JSON.stringify({
      Err: error instanceof Refusal ? error : new Refusal("refused", `cannot be read: ${error}`),
    });
  }
}

export const entry = {
  answer,
  element: (number) => elementOf(nodeAt(number)),
  field: (number) => fieldOf(nodeAt(number)),
  takeSuspects: () => suspects.splice(0),
  adopt: (root) => void closedRoots.set(root.host, root),
};
