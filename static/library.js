import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { api, latestOnly } from "./api.js";
import { refill } from "./controls.js";
import { baseName, count, fill, h, throttled, when } from "./dom.js";
import { draftOf, keep } from "./drafts.js";
import { fileButton } from "./files.js";
import { indexing } from "./indexing.js";
import { memorySection } from "./memory.js";
import { inAddress, putInAddress } from "./router.js";
import { transferList, transfersOf } from "./transfers.js";

const PAGE = 50;

export async function libraryView(signal) {
  const offered = await api("/api/sources", { signal });
  const { box, action, attempt } = problems();
  const list = h("ul", { class: "list" });
  const passages = h("section");
  const pager = h("div", { class: "row pager" });
  const tally = h("p", { class: "soft small", role: "status" });
  const known = h(
    "datalist",
    { id: "collections" },
    Object.keys(offered.collections).map((value) => h("option", { value })),
  );
  const query = h("input", {
    type: "search",
    class: "grow",
    maxlength: 400,
    value: inAddress("q"),
    "aria-label": "Search the library",
    placeholder: "A name, or any words",
  });
  const [fetchDocuments, fetchPassages] = [latestOnly(signal), latestOnly(signal)];
  let offset = Number(inAddress("offset")) || 0;

  /** Names are matched as they are typed. The text is searched on Enter, since that takes the ranker. */
  async function load(from = offset) {
    signal.throwIfAborted();
    const q = query.value.trim();
    putInAddress({ q, offset: (offset = from) });
    const { documents, total } = await fetchDocuments("/api/library/documents", { query: { q, offset, limit: PAGE } });
    if (offset && !documents.length) return load(Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE);
    refill(
      list,
      documents.map((entry) => documentItem(entry, action, load)),
    );
    const range = total > PAGE ? `; ${offset + 1} to ${offset + documents.length} are shown, newest first` : "";
    tally.textContent = q
      ? `${count(total, "document")} by that name${range}`
      : total
        ? count(total, "document") + range
        : "It is empty. Drop files or folders here.";
    const turn = (label, to) =>
      h("button", { "aria-label": label, onclick: action(() => load(to).then(() => scrollTo(0, 0))) }, label);
    refill(pager, [
      offset > 0 && turn("Newer", Math.max(0, offset - PAGE)),
      offset + PAGE < total && turn("Older", offset + PAGE),
    ]);
  }

  async function searchText() {
    const q = query.value.trim();
    const found = q ? await fetchPassages("/api/library/search", { query: { q } }) : null;
    if (q !== query.value.trim()) return;
    fill(
      passages,
      found && [
        h("h2", { class: "label" }, `In the text · ${count(found.length, "passage")}`),
        h("ul", { class: "list" }, found.map(passageItem)),
      ],
    );
  }

  query.addEventListener("input", () => {
    fill(passages);
    attempt(() => load(0));
  });
  const files = additions(
    offered,
    throttled(() => attempt(load), 500),
    signal,
  );
  const [memory, again] = await Promise.all([
    memorySection(signal),
    indexing(() => attempt(load), signal),
    attempt(load),
  ]);
  attempt(searchText);
  return [
    "Library",
    h(
      "div",
      { class: "page" },
      h("div", { class: "row" }, h("h1", { class: "grow" }, "Library"), again.button, files.button),
      again.state,
      files.list,
      h(
        "form",
        { class: "row search", role: "search", onsubmit: action(searchText) },
        query,
        h("button", {}, "Search the text"),
      ),
      box,
      offered.library_warnings.map((warning) => h("p", { class: "problem" }, advice(warning))),
      tally,
      list,
      pager,
      passages,
      known,
      memory,
    ),
  ];
}

/** Files on their way in. A failure stays on the page until it is dismissed. */
function additions(offered, onarrived, signal) {
  const transfers = transfersOf(draftOf("library"), { path: "/api/library", query: { same_name: "refuse" } });
  const choices = (item) =>
    Object.entries({ replace: "Replace", rename: "Keep both" }).map(([same_name, label]) =>
      h("button", { onclick: () => transfers.sendAgain(item, { same_name }) }, label),
    );
  transfers.remove(transfers.items.filter(({ state }) => state === "done"));
  transfers.addEventListener("arrived", onarrived, { signal });
  return {
    button: fileButton((found) => transfers.add(found, { megabytes: offered.upload_limit_mb }), signal),
    list: transferList(transfers, { verb: "Dismiss", remove: (items) => transfers.remove(items), choices }, signal),
  };
}

function documentItem(entry, action, reload) {
  const name = baseName(entry.location);
  const title = entry.title || name;
  const onclick = action(async () => {
    if (
      !confirm(`Remove “${title}” from the library? Reports that read it keep their own copy until they are deleted.`)
    )
      return;
    await api(`/api/library/${entry.id}`, { method: "DELETE" });
    await reload();
  });
  const state = entry.error ? `Not read: ${advice(entry.error)}` : !entry.embedded && "searchable by keyword";
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      entry.error ? title : h("a", { href: `/library/${entry.id}` }, title),
      h("p", { class: "soft small" }, [name !== title && name, when(entry.added), state].filter(Boolean).join(" · ")),
    ),
    !entry.error && collectionsOf(entry, action, reload),
    h("button", { class: "quiet", onclick }, "Remove"),
  );
}

function collectionsOf({ id, title, collections }, action, reload) {
  const draft = draftOf(`collect:${id}`);
  async function change(method, name) {
    await api(`/api/library/${id}/collections`, { method, query: { name } });
    if (method === "PUT") draft.save({ fields: {} });
    await reload();
  }
  const member = (name) =>
    h(
      "span",
      { class: "chip" },
      name,
      h(
        "button",
        {
          type: "button",
          class: "quiet",
          "aria-label": `Take ${title} out of ${name}`,
          onclick: action(() => change("DELETE", name)),
        },
        "✕",
      ),
    );
  const input = h("input", {
    name: "collection",
    list: "collections",
    required: true,
    maxlength: 80,
    "aria-label": `Add ${title} to a collection`,
    placeholder: "+ Collection",
  });
  const form = h(
    "form",
    { class: "row small collections", onsubmit: action(() => change("PUT", input.value)) },
    collections.map(member),
    input,
  );
  keep(form, draft);
  return form;
}

function passageItem({ document, start, end, heading, text, location, place, page }) {
  return h(
    "li",
    {},
    h(
      "div",
      { class: "grow" },
      h(
        "a",
        { href: `/library/${document}?${new URLSearchParams({ start, end })}` },
        h("strong", {}, heading || baseName(location)),
      ),
      h("p", { class: "passage" }, text),
      h(
        "p",
        { class: "soft small" },
        [baseName(location), place || (page && `page ${page}`)].filter(Boolean).join(" · "),
      ),
    ),
  );
}
