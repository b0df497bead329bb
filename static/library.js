import { problems } from "./actions.js";
import { additions } from "./additions.js";
import { advice } from "./advice.js";
import { api, latestOnly } from "./api.js";
import { cachedSection } from "./cached.js";
import { collectionBar, collectionsOf } from "./collections.js";
import { refill } from "./controls.js";
import { baseName, count, fill, h, throttled, when } from "./dom.js";
import { indexing } from "./indexing.js";
import { memorySection } from "./memory.js";
import { inAddress, putInAddress } from "./router.js";

const PAGE = 50;

export async function libraryView(signal) {
  const offered = await api("/api/sources", { signal });
  const { box, action, attempt } = problems();
  const list = h("ul", { class: "list" });
  const passages = h("section");
  const pager = h("div", { class: "row pager" });
  const tally = h("p", { class: "soft small", role: "status" });
  const query = h("input", {
    type: "search",
    class: "grow",
    maxlength: 400,
    value: inAddress("q"),
    "aria-label": "Search the library",
    placeholder: "A name, or any words",
  });
  const [fetchDocuments, fetchPassages, fetchCollections] = [signal, signal, signal].map(latestOnly);
  let offset = Number(inAddress("offset")) || 0;
  let collection = inAddress("collection");
  let searched = Boolean(query.value); // the text, and not only the names
  const collections = collectionBar(action, (name) => {
    collection = name;
    return refresh(0);
  });

  async function refresh(from = offset) {
    await load(from);
    if (searched) await searchText();
  }

  /** Names are matched as they are typed. The text is searched on Enter, since that takes the ranker. */
  async function load(from = offset) {
    signal.throwIfAborted();
    const q = query.value.trim();
    putInAddress({ q, collection, offset: (offset = from) });
    const sizes = await fetchCollections("/api/collections");
    collections.draw(sizes, collection);
    if (collection && !Object.hasOwn(sizes, collection)) {
      for (const part of [list, pager, passages]) refill(part, []);
      searched = false;
      tally.textContent = `The collection “${collection}” is no longer there.`;
      return;
    }
    const wanted = { q, collection, offset, limit: PAGE };
    const { documents, total } = await fetchDocuments("/api/library/documents", { query: wanted });
    if (offset && !documents.length) return load(Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE);
    refill(
      list,
      documents.map((entry) => documentItem(entry, action, refresh)),
    );
    const range = total > PAGE ? `; ${offset + 1} to ${offset + documents.length} are shown, newest first` : "";
    tally.textContent = q
      ? `${count(total, "document")} by that name${range}`
      : total || collection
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
    searched = Boolean(q);
    const found = q ? await fetchPassages("/api/library/search", { query: { q, collection } }) : null;
    if (q !== query.value.trim()) return;
    fill(
      passages,
      found && [
        h("h2", { class: "label" }, `In the text · ${count(found.length, "passage")}`),
        h("ul", { class: "list" }, found.map(passageItem)),
      ],
    );
  }

  const reveal = () => passages.querySelector("li")?.scrollIntoView({ block: "nearest" });

  query.addEventListener("input", () => {
    searched = false;
    fill(passages);
    attempt(() => load(0));
  });
  const files = additions(
    offered,
    throttled(() => attempt(refresh), 500),
    signal,
  );
  const [cached, memory, again] = await Promise.all([
    cachedSection(signal),
    memorySection(signal),
    indexing(() => attempt(refresh), signal),
    attempt(load),
  ]);
  if (searched) attempt(searchText);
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
        { class: "row search", role: "search", onsubmit: action(() => searchText().then(reveal)) },
        query,
        h("button", {}, "Search the text"),
      ),
      box,
      offered.library_warnings.map((warning) => h("p", { class: "problem" }, advice(warning))),
      collections.element,
      passages,
      tally,
      list,
      pager,
      cached,
      memory,
    ),
  ];
}

function documentItem(entry, action, reload) {
  const { name } = entry;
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
