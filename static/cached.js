// The text that is kept of folders which were asked, and are not in the library.

import { problems } from "./actions.js";
import { api } from "./api.js";
import { refill } from "./controls.js";
import { count, h } from "./dom.js";

export async function cachedSection(signal) {
  const { box, action } = problems();
  const list = h("ul", { class: "list" });
  const about = h("p", { class: "soft small" }, "Their text is kept so that the next question starts at once.");
  const section = h("section", {}, h("h2", { class: "label" }, "Folders that were asked"), about, box, list);

  function item({ location, files }) {
    const onclick = action(() => api("/api/cached", { method: "DELETE", query: { location } }).then(load));
    const name = h("div", { class: "grow" }, location, h("p", { class: "soft small" }, count(files, "file")));
    return h("li", {}, name, h("button", { class: "quiet", onclick }, "Delete the text"));
  }

  async function load() {
    const folders = await api("/api/cached", { signal });
    section.hidden = !folders.length;
    refill(list, folders.map(item));
  }

  await load();
  return section;
}
