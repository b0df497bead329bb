import { api, problems } from "./api.js";
import { RESUMABLE, isAlive, statusBadge } from "./controls.js";
import { count, fill, h, when } from "./dom.js";
import { go } from "./router.js";

const PAGE = 50;

export function runItem(run, ...actions) {
  return h("li", {},
    h("div", { class: "grow" }, h("a", { href: `/runs/${run.id}` }, run.question || run.id), h("p", { class: "soft small" }, when(run.started))),
    statusBadge(run), actions,
  );
}

/** Resume and Delete, where the run's state allows them. */
export function runActions(run, guard, ondeleted) {
  const resume = guard(async () => {
    await api(`/api/runs/${run.id}/resume`, { method: "POST" });
    await go(`/runs/${run.id}`);
  });
  const remove = guard(async () => {
    if (!confirm(`Delete “${run.question}”, its saved sources and its follow-ups?`)) return;
    await api(`/api/runs/${run.id}`, { method: "DELETE" });
    await ondeleted();
  });
  return [
    RESUMABLE.includes(run.status) && h("button", { onclick: resume }, "Resume"),
    !isAlive(run) && h("button", { class: "quiet", onclick: remove }, "Delete"),
  ];
}

export async function historyView(signal) {
  const { box, guard } = problems();
  const list = h("ul", { class: "list" });
  const tally = h("p", { class: "soft small", role: "status" });
  let limit = PAGE;
  let latest = 0;

  async function load() {
    const mine = ++latest;
    const { runs, total } = await api(`/api/runs?${new URLSearchParams({ q: search.value, limit })}`, { signal });
    if (mine !== latest) return;
    fill(list, runs.map((run) => runItem(run, runActions(run, guard, load))));
    tally.textContent = total || search.value ? count(total, "run") : "There are no runs yet.";
    more.hidden = total <= limit;
  }

  const search = h("input", { type: "search", class: "grow", "aria-label": "Search the questions", placeholder: "Search the questions", oninput: guard(load) });
  const more = h("button", { onclick: guard(() => ((limit += PAGE), load())) }, "Show more");
  await load();
  return ["History", h("div", { class: "page" }, h("h1", {}, "History"), h("div", { class: "row" }, search), box, tally, list, more)];
}
