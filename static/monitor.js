import { h } from "./dom.js";
import { stepItem } from "./live.js";
import { show } from "./router.js";

const KEPT = 500;
const RETRY_MS = 3000;

export async function monitorView(signal) {
  const list = h("ol", { class: "steps all" });
  const state = h("p", { class: "soft", role: "status" }, "Connecting…");
  const questions = new Map(); // by run, from the event that each try opens with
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
    if (["started", "resumed"].includes(event.kind) && event.stage === "start") {
      questions.set(event.run, event.data.message);
    }
    const [item, name] = [stepItem(event), questions.get(event.run) ?? "A run"];
    item.prepend(
      h("time", { class: "soft" }, new Date(event.timestamp).toLocaleTimeString()),
      h("a", { href: `/runs/${event.run}`, title: name }, name),
    );
    list.querySelector(`[data-progress="${CSS.escape(event.run)}"]`)?.remove();
    if (event.kind === "progress") item.dataset.progress = event.run;
    list.prepend(item);
    list.children[KEPT]?.remove();
  };
  return ["Monitor", h("div", { class: "page" }, h("h1", {}, "Monitor"), state, list)];
}
