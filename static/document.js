// A document of the library, as it was read.

import { api } from "./api.js";
import { baseName, h, when } from "./dom.js";
import { inAddress } from "./router.js";
import { savedText } from "./saved.js";

export async function documentView(signal, id) {
  const [start, end] = ["start", "end"].map((name) => Number(inAddress(name)) || 0);
  const {
    document: entry,
    previous,
    next,
    ...excerpt
  } = await api(`/api/library/${id}/text`, { query: { start, end }, signal });
  const title = entry.title || baseName(entry.location);
  const turn = (label, to) => to !== null && h("a", { class: "button", href: `/library/${id}?start=${to}` }, label);
  const text = h("div", { class: "saved whole" }, savedText(excerpt));
  requestAnimationFrame(() => text.querySelector("mark")?.scrollIntoView({ block: "center" }));
  return [
    title,
    h(
      "div",
      { class: "page" },
      h("h1", {}, title),
      h(
        "p",
        { class: "soft small" },
        [baseName(entry.location), `added ${when(entry.added)}`, ...entry.collections].join(" · "),
      ),
      h("div", { class: "row pager" }, turn("Earlier text", previous)),
      text,
      h("div", { class: "row pager" }, turn("Later text", next)),
    ),
  ];
}
