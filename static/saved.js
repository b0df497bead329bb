// A saved text with its headings, tables and code, and a quote marked in it.

import { h } from "./dom.js";

const BLOCK =
  /^(?<table>\|.*\|(?:\n\|.*\|)*)$|^(?<fence>`{3,})[^`\n]*\n(?<code>[^]*?)\n\k<fence>$|^ *#{1,6} (?<heading>.+)$/dgm;
const CELL = /(?<=\|)(?:\\\||[^|])*(?=\|)/g;
const RULE = /^\|(?: *:?-{3,}:? *\|)+$/;

/** `header` is the header of a quoted row, which may lie before the excerpt. `reason` may name words that differ. */
export function savedText({ before, quote, after }, { header = "", reason = "" } = {}) {
  const text = before + quote + after;
  const [first, last] = [before.length, before.length + quote.length];

  /** The stretch `from:to`, with its share of the quote marked. */
  function marked(from, to, shown = (part) => part) {
    const within = (at) => Math.min(Math.max(at, from), to);
    const [ahead, inside, behind] = [
      [from, first],
      [first, last],
      [last, to],
    ].map(([a, b]) => shown(text.slice(within(a), within(b))));
    return [ahead, inside.trim() ? h("mark", {}, differing(inside, reason)) : inside, behind];
  }

  function prose(from, to) {
    const stretch = text.slice(from, to);
    return stretch.trim() && h("p", {}, marked(to - stretch.trimStart().length, from + stretch.trimEnd().length));
  }

  function table(from, to) {
    const lines = [...text.slice(from, to).matchAll(/.+/g)];
    const headed = RULE.test(lines[1]?.[0] ?? "");
    const rows = lines
      .filter(([line]) => !RULE.test(line))
      .map(({ 0: line, index }, number) => {
        const cells = [...line.matchAll(CELL)].map(({ 0: cell, index: at }) => [
          from + index + at,
          from + index + at + cell.length,
        ]);
        return h(
          "tr",
          {},
          cells.map(([a, b]) => h(headed && !number ? "th" : "td", {}, marked(a, b, unescaped))),
        );
      });
    const names = !headed && from <= first && first < to && header.split("\n")[0].match(CELL);
    return h(
      "div",
      { class: "scrolls", tabindex: 0 },
      h(
        "table",
        {},
        names &&
          h(
            "tr",
            {},
            names.map((name) => h("th", {}, unescaped(name))),
          ),
        rows,
      ),
    );
  }

  const blocks = [];
  let at = 0;
  for (const { indices } of text.matchAll(BLOCK)) {
    const { table: rows, code, heading } = indices.groups;
    blocks.push(prose(at, indices[0][0]));
    blocks.push(
      rows ? table(...rows) : code ? h("pre", {}, marked(...code)) : h("p", {}, h("strong", {}, marked(...heading))),
    );
    at = indices[0][1];
  }
  return [blocks, prose(at, text.length)];
}

const unescaped = (cell) => cell.replaceAll("\\|", "|");

/** The text, with whatever the reason puts in quotation marks underlined. */
export function differing(text, reason) {
  const phrases = [...(reason ?? "").matchAll(/“([^“”]+)”/g)]
    .map(([, phrase]) => phrase)
    .sort((a, b) => b.length - a.length);
  if (!phrases.length) return text;
  const spelled = phrases.map((phrase) => phrase.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+"));
  const parts = text.split(new RegExp(`(?<!\\w)(${spelled.join("|")})(?!\\w)`));
  return parts.map((part, at) => (at % 2 ? h("strong", { class: "differs" }, part) : part));
}
