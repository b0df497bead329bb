import { problems } from "./actions.js";
import { api, latestOnly, poll } from "./api.js";
import { RESUMABLE, isAlive, refill, statusBadge } from "./controls.js";
import { count, h, when } from "./dom.js";
import { go, inAddress, putInAddress } from "./router.js";

const PAGE = 50;
const POLL_MS = 2000;

export function runItem(run, ...actions) {
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      h("a", { href: `/runs/${run.id}` }, run.question || run.id),
      h("p", { class: "soft small" }, when(run.started)),
    ),
    statusBadge(run),
    actions,
  );
}

/** Resume and Delete, where the run's state allows them. */
export function runActions(run, action, signal, ondeleted) {
  const resume = action(async () => {
    await api(`/api/runs/${run.id}/resume`, { method: "POST" });
    if (!signal.aborted) await go(`/runs/${run.id}`);
  });
  const remove = action(async () => {
    if (!confirm(`Delete “${run.question || run.id}”, its saved sources and its follow-ups?`)) return;
    await api(`/api/runs/${run.id}`, { method: "DELETE" });
    if (!signal.aborted) await ondeleted();
  });
  return [
    RESUMABLE.includes(run.status) && h("button", { onclick: resume }, "Resume"),
    !isAlive(run) && h("button", { class: "quiet", onclick: remove }, "Delete"),
  ];
}

export async function historyView(signal) {
  const { box, action, attempt } = problems();
  const list = h("ul", { class: "list" });
  const tally = h("p", { class: "soft small", role: "status" });
  const search = h("input", {
    type: "search",
    class: "grow",
    maxlength: 400,
    value: inAddress("q"),
    "aria-label": "Search the questions",
    placeholder: "Search the questions",
    oninput: () => attempt(load),
  });
  const more = h("button", { onclick: action(() => load(limit + PAGE)) }, "Show more");
  const fetchLatest = latestOnly(signal);
  let limit = Number(inAddress("limit")) || PAGE;
  let listed = [];

  async function load(most = limit) {
    signal.throwIfAborted();
    limit = Math.min(most, 10_000);
    putInAddress({ q: search.value, limit: limit > PAGE && limit });
    draw(await fetchLatest("/api/runs", { query: { q: search.value, limit } }));
  }

  function draw({ runs, total }) {
    if (JSON.stringify(runs) !== JSON.stringify(listed)) {
      refill(
        list,
        (listed = runs).map((run) => runItem(run, runActions(run, action, signal, load))),
      );
    }
    box.textContent = "";
    tally.textContent = total || search.value ? count(total, "run") : "There are no runs yet.";
    more.hidden = total <= limit;
  }

  async function followLive() {
    const states = await Promise.all(listed.filter(isAlive).map(({ id }) => api(`/api/runs/${id}`, { signal })));
    if (states.some((state) => !listed.some(({ id, status }) => id === state.id && status === state.status)))
      await load();
  }

  await load();
  attempt(() => poll(followLive, () => true, { signal, every: POLL_MS }));
  return [
    "History",
    h("div", { class: "page" }, h("h1", {}, "History"), h("div", { class: "row" }, search), box, tally, list, more),
  ];
}
