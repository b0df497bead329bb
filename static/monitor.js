import { h } from "./dom.js";
import { stepItem } from "./live.js";
import { show } from "./router.js";

const KEPT = 500;
const RETRY_MS = 3000;

export async function monitorView(signal) {
  const list = h("ol", { class: "steps all" });
  const state = h("p", { class: "soft", role: "status" }, "Connecting…");
  const source = new EventSource("/api/events");
  signal.addEventListener("abort", () => source.close());
  source.onopen = () => {
    list.replaceChildren(); // the runs that are alive are sent again from their start
    state.textContent = "The steps of all runs appear here as they happen, newest first.";
  };
  source.onerror = () => {
    state.textContent = "The connection is lost. Trying again…";
    // The browser itself tries again only if no answer came at all.
    if (source.readyState === EventSource.CLOSED) setTimeout(() => signal.aborted || show(), RETRY_MS);
  };
  source.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    const item = stepItem(event);
    item.prepend(
      h("time", { class: "soft" }, new Date(event.timestamp).toLocaleTimeString()),
      h("a", { href: `/runs/${event.run}` }, event.run.slice(-6)),
    );
    list.querySelector(`[data-progress="${CSS.escape(event.run)}"]`)?.remove();
    if (event.kind === "progress") item.dataset.progress = event.run;
    list.prepend(item);
    list.children[KEPT]?.remove();
  };
  return ["Monitor", h("div", { class: "page" }, h("h1", {}, "Monitor"), state, list)];
}
