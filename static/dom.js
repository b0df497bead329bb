// Elements are built, never parsed from strings, so text stays text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children. Arrays are flattened, and empty values left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function h(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The attributes of a sentence that opens its evidence. */
export const claimButton = (position, verdict = "") => ({
  class: `claim ${verdict}`,
  role: "button",
  tabindex: 0,
  "data-claim": position,
});

const VERDICT_NAMES = {
  supported: "backed",
  unsupported: "not backed",
  contradicted: "not backed",
  unread: "source unread",
  uncited: "no citation",
};
export const verdictName = (verdict) => VERDICT_NAMES[verdict] ?? verdict;
export const verdictBadge = (verdict) => h("span", { class: `verdict ${verdict}` }, verdictName(verdict));

/** Runs at once, and then at most once in `ms`; a call in between is made up for. */
export function throttled(work, ms) {
  let [resting, wanted] = [false, false];
  return function call() {
    wanted = resting;
    if (resting) return;
    resting = true;
    setTimeout(() => {
      resting = false;
      if (wanted) call();
    }, ms);
    work();
  };
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const when = (stamp) =>
  stamp ? new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "";

/** A sentence that passed its check may still have been left out. */
export const outcomeOf = ({ verdict, published }) =>
  published || ["unsupported", "contradicted"].includes(verdict) ? verdict : "removed";

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A file goes by its name; a URL stays whole. */
export const baseName = (location) => (/^https?:/.test(location) ? location : location.split(/[/\\]/).pop());
