// Where a question looks: attached files, the library and the served sources.

import { api } from "./api.js";
import { chip } from "./controls.js";
import { count, h } from "./dom.js";
import { enter } from "./drafts.js";
import { fileButton } from "./files.js";
import { transferList, transfersOf } from "./transfers.js";

/** The files of a question or a message. */
export function attachments(offered, draft, signal) {
  const transfers = transfersOf(draft, { path: "/api/uploads", query: { read: true } });
  const limits = { megabytes: offered.upload_limit_mb, most: offered.most_uploads };

  function remove(items) {
    transfers.remove(items);
    // One that is left behind is cleared after a day.
    for (const { id } of items) if (id) api(`/api/uploads/${id}`, { method: "DELETE" }).catch(() => {});
  }

  for (const item of transfers.items.filter(({ state }) => state === "done")) {
    api(`/api/uploads/${item.id}`, { signal }).catch(({ status, message }) => {
      if (status === 404) transfers.update(item, { state: "failed", error: message });
    });
  }
  const add = (found) => transfers.add(found, limits);
  return {
    transfers,
    add,
    button: fileButton(add, signal),
    list: transferList(transfers, { verb: "Remove", remove }, signal),

    /** Their ids. Nothing is asked without a file that its sender believes to be there. */
    async arrived() {
      const meant = transfers.items.length;
      await transfers.settled();
      const missing = transfers.items.filter(({ state }) => state !== "done");
      if (missing.length) {
        const what = missing.length > 1 ? `${missing.length} files` : missing[0].name;
        throw new Error(`Nothing was asked, since ${what} could not be attached. Add the file again, or remove it.`);
      }
      if (transfers.items.length < meant) throw new Error("Nothing was asked, since a file was removed meanwhile.");
      return transfers.items.map(({ id }) => id);
    },
  };
}

/** Ticks for the served sources and the library. `chosen()` gives them as the API names them. */
export function sourceTicks(offered, draft, { served: withServed, library: withLibrary }) {
  const { collection: kept, library: wasTicked } = draft.values.fields ?? {};
  const served = offered.served.length > 0 && chip("served", offered.served.join(", "), withServed);
  const library =
    (offered.library_documents > 0 || Boolean(wasTicked)) &&
    chip("library", `Library (${count(offered.library_documents, "document")})`, withLibrary);
  const collections = Object.entries(offered.collections);
  // One that has vanished stays chosen, and is refused: the question must not go to all of the library instead.
  if (kept && !Object.hasOwn(offered.collections, kept)) collections.push([kept, "no longer there"]);
  const collection =
    library &&
    collections.length > 0 &&
    h(
      "select",
      { name: "collection", "aria-label": "Collection", onchange: () => enter(library.control, true) },
      h("option", { value: "" }, "All of it"),
      collections.map(([name, size]) => h("option", { value: name }, `${name} (${size})`)),
    );
  const isOn = (tick) => Boolean(tick && tick.control.checked);
  return {
    controls: [served, library, collection],
    chosen: () => ({
      served: isOn(served),
      library: isOn(library),
      collections: isOn(library) && collection && collection.value ? [collection.value] : [],
    }),
  };
}
