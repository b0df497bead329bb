// Each view has its own URL. A view is `async (signal, ...parts of the path) => [title, element]`,
// and its signal is aborted when the reader leaves.

import { fill, h } from "./dom.js";

const main = document.querySelector("main");
let views = [];
let leaving = new AbortController();

export async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [pattern, view] = views.find(([pattern]) => pattern.test(location.pathname));
  const [title, element] = await view(signal, ...location.pathname.match(pattern).slice(1)).catch((error) => [
    "Cannot be shown",
    h("div", { class: "page" }, h("h1", {}, "This cannot be shown"), h("p", { class: "problem" }, error.message)),
  ]);
  if (signal.aborted) return;
  const arriving = main.dataset.path && main.dataset.path !== location.pathname;
  main.dataset.path = location.pathname;
  document.title = `${title} · research-engine`;
  fill(main, element);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.pathname === `/${location.pathname.split("/")[1]}` ? "page" : null;
  }
  if (arriving) scrollTo(0, 0);
  (main.querySelector("[data-focus]") ?? (arriving ? main : null))?.focus({ preventScroll: true });
}

export function go(path) {
  history.pushState(null, "", path);
  return show();
}

/** Gives the view that is shown another URL. */
export function rename(path) {
  history.replaceState(null, "", (main.dataset.path = path));
}

export function start(routes) {
  views = routes;
  addEventListener("popstate", () => main.dataset.path !== location.pathname && show());
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']:not([target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.pathname);
  });
  show();
}
