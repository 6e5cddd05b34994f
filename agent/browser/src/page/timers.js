// Tells the agent when input has started a short timer or transition, such as a debounce.
//
// Only the page's own world can see timers, so this runs there, before the page's scripts. A page that
// tampers with it can only change how long an action waits.

export function entry(binding) {
  const report = globalThis[binding];
  delete globalThis[binding];
  if (!report) return;
  const [LONGEST, SHORTEST, AFTER_INPUT, LONGEST_CHAIN] = [500, 20, 100, 3];
  const [now, apply, later] = [performance.now.bind(performance), Reflect.apply, queueMicrotask];
  const awaited = new Map();
  /** The delays of timers that run without input, which are loops. */
  const loops = new Map();
  let [lastInput, chain] = [Number.NEGATIVE_INFINITY, 0];

  const tell = () => report(String(Math.ceil(Math.max(0, ...[...awaited.values()].map((due) => due - now())))));
  const forget = (id) => awaited.delete(id) && tell();
  const expect = (id, delay) => {
    if (awaited.size < 100) awaited.set(id, now() + delay);
    tell();
  };

  for (const type of [
    "pointerdown",
    "pointerup",
    "click",
    "keydown",
    "keyup",
    "input",
    "change",
    "wheel",
    "pointerover",
  ]) {
    const note = () => {
      lastInput = now();
    };
    addEventListener(type, note, { capture: true, passive: true });
  }
  const noteTransition = ({ target }) => {
    if (now() - lastInput > AFTER_INPUT) return;
    for (const animation of target.getAnimations()) {
      const { delay } = animation.effect.getComputedTiming();
      if (delay < SHORTEST || delay > LONGEST) continue;
      expect(animation, delay);
      animation.finished.catch(() => {}).then(() => forget(animation));
    }
  };
  addEventListener("transitionrun", noteTransition, true);

  globalThis.setTimeout = new Proxy(setTimeout, {
    apply(set, self, parameters) {
      const [callback, delay, ...rest] = parameters;
      if (typeof callback !== "function" || !(delay >= SHORTEST && delay <= LONGEST))
        return apply(set, self, parameters);
      const isLoop = now() - loops.get(delay) < 2 * delay + AFTER_INPUT;
      const link = chain || (now() - lastInput < AFTER_INPUT && !isLoop ? 1 : 0);
      if (!link || link > LONGEST_CHAIN) {
        if (loops.size > 100) loops.clear();
        loops.set(delay, now());
        return apply(set, self, parameters);
      }
      const run = function (...values) {
        chain = link + 1;
        try {
          apply(callback, this, values);
        } finally {
          // What awaited the timer goes on before this does.
          later(() => {
            chain = 0;
            forget(id);
          });
        }
      };
      const id = apply(set, self, [run, delay, ...rest]);
      expect(id, Number(delay));
      return id;
    },
  });
  globalThis.clearTimeout = new Proxy(clearTimeout, {
    apply(clear, self, parameters) {
      forget(parameters[0]);
      return apply(clear, self, parameters);
    },
  });
}
