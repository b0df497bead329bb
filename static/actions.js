// Whatever a person sets off goes through `action`: it shows that it is under way, runs once, and says why it failed.

import { h } from "./dom.js";

/** A place for errors. `attempt` shows a failure of some work there; `action` makes an event handler. */
export function problems() {
  const box = h("p", { class: "problem", role: "alert" });

  async function attempt(work) {
    try {
      await work();
    } catch (error) {
      if (error.name === "AbortError") return;
      box.textContent = error.message;
      box.scrollIntoView({ block: "nearest" });
    }
  }

  const action = (work) => {
    let busy = false;
    return async (event) => {
      event.preventDefault();
      // The second half of a double click may land on whatever has taken the button's place.
      if (busy || event.detail > 1) return;
      const { pressed, held } = controlsOf(event);
      const mark = (value) => {
        busy = Boolean(value);
        if (pressed) pressed.ariaBusy = value;
        for (const control of held) control.ariaDisabled = value; // unlike `disabled`, it keeps the focus
      };
      box.textContent = "";
      mark("true");
      await attempt(() => work(event));
      mark(null);
    };
  };
  return { box, action, attempt };
}

function controlsOf({ type, currentTarget, submitter }) {
  if (type !== "submit") return { pressed: currentTarget, held: [currentTarget] };
  const held = [...currentTarget.elements].filter((control) => control.type === "submit");
  return { pressed: submitter ?? held[0], held };
}
