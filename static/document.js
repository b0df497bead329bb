// A document of the library, as it was read.

import { api } from "./api.js";
import { h, when } from "./dom.js";
import { inAddress } from "./router.js";
import { savedText } from "./saved.js";

/** The excerpt, cut where each page or slide begins. The server counts code points, which a string does not. */
function divided({ before, quote, after }, divisions) {
  const text = [...(before + quote + after)];
  const [first, last] = [[...before].length, [...(before + quote)].length];
  const starts = divisions[0]?.start === 0 ? divisions : [{ start: 0 }, ...divisions];
  return starts.map(({ start, name, page }, number) => {
    const end = starts[number + 1]?.start ?? text.length;
    const cut = (from, to) => text.slice(Math.max(from, start), Math.min(to, end)).join("");
    return { name, page, before: cut(0, first), quote: cut(first, last), after: cut(last, text.length) };
  });
}

export async function documentView(signal, id) {
  const [start, end] = ["start", "end"].map((name) => Number(inAddress(name)) || 0);
  const {
    document: entry,
    previous,
    next,
    divisions,
    ...excerpt
  } = await api(`/api/library/${id}/text`, { query: { start, end }, signal });
  const title = entry.title || entry.name;
  const turn = (label, to) => to !== null && h("a", { class: "button", href: `/library/${id}?start=${to}` }, label);
  const original = (label, page) =>
    h("a", { href: `/api/library/${id}/original${page ? `#page=${page}` : ""}`, target: "_blank" }, label);
  const text = h(
    "div",
    { class: "saved whole" },
    divided(excerpt, divisions).map(({ name, page, ...part }) => [
      name && h("h2", { class: "label" }, page ? original(name, page) : name),
      savedText(part),
    ]),
  );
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
        [entry.name, `added ${when(entry.added)}`, ...entry.collections].join(" · "),
        " · ",
        original("Open the original"),
      ),
      h("div", { class: "row pager" }, turn("Earlier text", previous)),
      text,
      h("div", { class: "row pager" }, turn("Later text", next)),
    ),
  ];
}
