// What has changed since an earlier run of the same question.

import { baseName, count, h, when } from "./dom.js";

const KINDS = { changed: "Changed", unbacked: "No longer backed", new: "New", unchecked: "Could not be checked" };

export function changesPanel({ earlier, since, unchanged, items }) {
  const words = (label, text) => text && [h("dt", {}, label), h("dd", {}, text)];
  const item = ({ claim, was, now, reason, location }) =>
    h(
      "li",
      {},
      h(
        "div",
        { class: "grow" },
        h("strong", {}, claim),
        h(
          "dl",
          { class: "change small" },
          words("Was", was),
          words("Now", now),
          words("Why", reason),
          words("In", baseName(location)),
        ),
      ),
    );
  return [
    h(
      "p",
      {},
      items.length ? "Compared with " : "Nothing has changed since ",
      h("a", { href: `/runs/${earlier}` }, `the run of ${when(since)}`),
      `. Still backed: ${count(unchanged, "claim")}.`,
    ),
    Object.entries(KINDS).map(([kind, heading]) => {
      const own = items.filter((change) => change.kind === kind);
      return own.length > 0 && [h("h2", { class: "label" }, heading), h("ul", { class: "list" }, own.map(item))];
    }),
  ];
}
