// What is remembered from earlier research and from the chat.

import { problems } from "./actions.js";
import { api } from "./api.js";
import { refill } from "./controls.js";
import { baseName, h, when } from "./dom.js";

export async function memorySection(signal) {
  const { box, action } = problems();
  const list = h("ul", { class: "list" });
  const section = h("section", {}, h("h2", { class: "label" }, "Memory"), box, list);

  function item({ id, title, location, added }) {
    const onclick = action(async () => {
      await api(`/api/memory/${id}`, { method: "DELETE" });
      await load();
    });
    const origin = location.startsWith("told:") ? "You told the chat" : `From earlier research · ${baseName(location)}`;
    return h(
      "li",
      {},
      h("div", { class: "grow" }, title, h("p", { class: "soft small" }, `${origin} · ${when(added)}`)),
      h("button", { class: "quiet", onclick }, "Forget"),
    );
  }

  async function load() {
    const kept = await api("/api/memory", { signal });
    refill(list, kept.toSorted((a, b) => b.id - a.id).map(item));
    section.hidden = !kept.length;
  }

  await load();
  return section;
}
