// Each view has its own URL. A view is `async (signal, ...parts of the path) => [title, element]`,
// and its signal is aborted when the reader leaves.

import { fill, h } from "./dom.js";

const main = document.querySelector("main");
const here = () => location.pathname + location.search;
let views = [];
let shown = null;
let leaving = new AbortController();

export async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [pattern, view] = views.find(([pattern]) => pattern.test(location.pathname));
  const arriving = shown !== null && shown !== here();
  shown = here();
  main.ariaBusy = "true";
  main.inert = true; // the view that is left no longer listens
  const [title, element] = await view(signal, ...location.pathname.match(pattern).slice(1)).catch(failedView);
  if (signal.aborted) return;
  main.ariaBusy = null;
  main.inert = false;
  document.title = `${title} · research-engine`;
  fill(main, element);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.pathname === `/${location.pathname.split("/")[1]}` ? "page" : null;
  }
  if (main.querySelector("[data-newest-last]")) scrollTo(0, document.documentElement.scrollHeight);
  else if (arriving) scrollTo(0, history.state?.scrollY ?? 0);
  (main.querySelector("[data-focus]") ?? (arriving ? main : null))?.focus({ preventScroll: true });
}

function failedView(error) {
  return [
    "Cannot be shown",
    h(
      "div",
      { class: "page" },
      h("h1", {}, "This cannot be shown"),
      h("p", { class: "problem", role: "alert" }, error.message),
      error.status === 404 ? h("a", { href: "/" }, "Ask a question") : h("button", { onclick: show }, "Try again"),
    ),
  ];
}

export function go(path) {
  if (path !== here()) {
    history.replaceState({ scrollY }, "");
    history.pushState(null, "", path);
  }
  return show();
}

/** Gives the view that is shown another URL. */
export function rename(path) {
  if (path !== here()) history.replaceState(history.state, "", path);
  shown = here();
}

export const inAddress = (name) => new URLSearchParams(location.search).get(name) ?? "";

/** Keeps a view's search or place in the URL, so that Back, a reload and a bookmark come back to it. */
export function putInAddress(values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  rename(location.pathname + (query && `?${query}`));
}

export function start(routes) {
  views = routes;
  addEventListener("popstate", () => shown !== here() && show());
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']:not([target])");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.pathname + link.search);
  });
  show();
}
