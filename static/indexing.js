// Indexing the library again. The server does it, so it goes on when the page is left.

import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { api, poll } from "./api.js";
import { fill, h } from "./dom.js";

const POLL_MS = 500;
const PROBLEMS_SHOWN = 10;
const ENDINGS = {
  finished: "The library was indexed again.",
  stopped: "Indexing was stopped. Every document can still be found.",
  failed: "Indexing failed. Every document can still be found.",
};

export async function indexing(onended, signal) {
  const { box, action, attempt } = problems();
  const look = () => api("/api/indexing", { signal });
  const step = h("span", { class: "grow" });
  const progress = h("progress", { "aria-label": "Indexing" });
  const stop = action(async () => {
    await api("/api/indexing", { method: "DELETE" });
    await following;
  });
  const bar = h(
    "div",
    { class: "now row" },
    h("span", { class: "spinner" }),
    step,
    progress,
    h("button", { onclick: stop }, "Stop"),
  );
  const outcome = h("div", { "aria-live": "polite" });
  const title = "Read every document again, with today's settings and embedder";
  const button = h(
    "button",
    { title, onclick: action(async () => follow(await api("/api/indexing", { method: "POST" }))) },
    "Index again",
  );
  let following;

  function draw({ status, phase, done, total, problems }) {
    const running = status === "running";
    bar.hidden = !running;
    button.hidden = running;
    step.textContent = total ? `${phase}: ${done.toLocaleString()} of ${total.toLocaleString()}` : phase;
    progress.value = total && done / total;
    const shown = problems.slice(0, PROBLEMS_SHOWN).map(advice);
    if (problems.length > shown.length) shown.push(`And ${problems.length - shown.length} more.`);
    fill(
      outcome,
      ENDINGS[status] &&
        h(
          "div",
          { class: problems.length ? "problem" : "notice" },
          ENDINGS[status],
          shown.map((line) => h("p", {}, line)),
        ),
    );
    return running;
  }

  function follow(state) {
    const onlost = () => (step.textContent = "The connection is lost. Trying again…");
    // A server that was restarted knows nothing of it.
    const take = (now) => draw(now.status === "idle" ? { ...now, status: "stopped" } : now);
    if (draw(state)) following = attempt(() => poll(look, take, { signal, every: POLL_MS, onlost }).then(onended));
  }

  follow(await look());
  return { button, state: [bar, outcome, box] };
}
