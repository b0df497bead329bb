// The library's collections: choosing, renaming and deleting one, and putting a document in.

import { api } from "./api.js";
import { refill } from "./controls.js";
import { h } from "./dom.js";
import { draftOf, keep } from "./drafts.js";

/** `choose(name)` shows that collection's documents, or all of them for "". */
export function collectionBar(action, choose) {
  const names = h("div", { class: "row small", role: "group", "aria-label": "Collections" });
  const tools = h("div");
  const known = h("datalist", { id: "collections" });
  let edited = "";

  function editor(name) {
    const input = h("input", { required: true, maxlength: 80, value: name, "aria-label": `New name for ${name}` });
    const onsubmit = action(async () => {
      const to = input.value.trim().replace(/\s+/g, " ");
      await api("/api/collections", { method: "PATCH", query: { name, to } });
      await choose(to);
    });
    const onclick = action(async () => {
      if (!confirm(`Delete the collection “${name}”? Its documents stay in the library.`)) return;
      await api("/api/collections", { method: "DELETE", query: { name } });
      await choose("");
    });
    return h(
      "form",
      { class: "row small search", onsubmit },
      input,
      h("button", { "aria-label": "Rename" }, "Rename"),
      h("button", { type: "button", class: "quiet", onclick }, "Delete the collection"),
    );
  }

  /** `sizes` has each collection's number of documents. */
  function draw(sizes, chosen) {
    const choice = (name, label) =>
      h(
        "button",
        {
          class: name === chosen && "primary",
          "aria-pressed": String(name === chosen),
          "aria-label": label,
          onclick: action(() => choose(name)),
        },
        label,
      );
    const choices = Object.entries(sizes).map(([name, size]) => choice(name, `${name} (${size.toLocaleString()})`));
    refill(names, (chosen || choices.length > 0) && [choice("", "All documents"), choices]);
    refill(
      known,
      Object.keys(sizes).map((value) => h("option", { value })),
    );
    const editable = Object.hasOwn(sizes, chosen) ? chosen : "";
    if (edited !== editable) refill(tools, (edited = editable) && editor(editable));
  }

  return { draw, element: h("div", { class: "search" }, names, tools, known) };
}

export function collectionsOf({ id, title, collections }, action, reload) {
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
  // Without it, a name that was only typed looks like one that the document has.
  const save = h("button", { class: "primary" }, "Save");
  const offer = () => (save.hidden = !input.value.trim());
  const input = h("input", {
    name: "collection",
    list: "collections",
    required: true,
    maxlength: 80,
    "aria-label": `Add ${title} to a collection`,
    placeholder: "+ Collection",
    oninput: offer,
  });
  const form = h(
    "form",
    { class: "row small collections", onsubmit: action(() => change("PUT", input.value)) },
    collections.map(member),
    input,
    save,
  );
  keep(form, draft);
  offer();
  return form;
}
