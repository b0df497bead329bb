// One message of a conversation, with its answer.

import { advice } from "./advice.js";
import { baseName, claimButton, h, verdictName } from "./dom.js";
import { go } from "./router.js";

export function turnItem(turn, number, mayUseWeb) {
  const shown = turn.claims.map((claim, position) => ({ claim, position })).filter(({ claim }) => claim.published);
  // Turns of earlier formats have no sections, nor has a table of differences.
  const placed = turn.sections.flatMap(({ claims }) => claims);
  const rest = shown.map(({ position }) => position).filter((position) => !placed.includes(position));
  const sections = [...turn.sections, { layout: "prose", claims: rest, runs_on: [] }];
  // The question may hold words from a private file, so it is shown for editing before it goes to the web.
  const offer = (question) =>
    h(
      "button",
      { type: "button", title: question, onclick: () => go(`/?${new URLSearchParams({ web: question })}`) },
      "Research it on the web",
    );
  return h(
    "div",
    { class: "turn", "data-turn": number },
    h("p", { class: "said" }, h("span", { class: "unseen" }, "You: "), turn.message),
    h(
      "div",
      { class: "report" },
      turn.notice && h("p", { class: "notice" }, turn.notice),
      sections.map((one) => section(one, turn)),
      shown.map(({ claim }) => claim.calculation && calculation(claim.calculation)),
      turn.remark && h("p", {}, turn.uncovered.length ? turn.remark : advice(turn.remark)),
      turn.closest.map(closest),
    ),
    mayUseWeb && turn.uncovered.length > 0 && h("div", { class: "row small" }, turn.uncovered.map(offer)),
    turn.question &&
      turn.question !== turn.message &&
      h("p", { class: "soft small taken-as" }, `Taken as: ${turn.question}`),
  );
}

function section({ heading, layout, claims, runs_on, table }, turn) {
  if (table) return [heading && h("h3", {}, heading), grid(table, turn)];
  const items = [];
  for (const position of claims) {
    const claim = turn.claims[position];
    const isCode = turn.code.includes(position);
    if (!items.length || !(layout === "prose" || isCode || runs_on.includes(position))) items.push([]);
    const code = isCode && h("pre", claimButton(position), h("code", {}, claim.citations[0].quote));
    items.at(-1).push(code || sentence(claim, position));
  }
  const list = { steps: "ol", bullets: "ul" }[layout];
  const blocks = items.map((item) => h(list ? "li" : "div", list ? {} : { class: "paragraph" }, item));
  return [heading && h("h3", {}, heading), list ? h(list, {}, blocks) : blocks];
}

function grid({ items, criteria, cells, unconfirmed }, turn) {
  // A cell's claim begins with the names with which it was checked.
  const cell = (position, top, left) => {
    const [item, column] = [items[top], criteria[left]];
    if (position === null) return unconfirmed.some(([t, l]) => t === top && l === left) ? "not confirmed" : "not found";
    const claim = turn.claims[position];
    const names = [`${item}, ${column}: `, `${column}: `].find((start) => claim.text.startsWith(start)) ?? "";
    return sentence({ ...claim, text: claim.text.slice(names.length) }, position);
  };
  const row = (item, at) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, item.replaceAll("`", "")),
      cells[at].map((position, n) => h("td", {}, cell(position, at, n))),
    );
  const header = h(
    "tr",
    {},
    h("td", {}),
    criteria.map((name) => h("th", {}, name.replaceAll("`", ""))),
  );
  return h("div", { class: "scrolls", tabindex: 0 }, h("table", {}, header, items.map(row)));
}

function closest({ location, quote, page, place }) {
  const where = [baseName(location), place || (page && `page ${page}`)].filter(Boolean).join(", ");
  return h("blockquote", { class: "soft small" }, `Closest: “${quote}” (${where})`);
}

function sentence({ text, verdict, lead, citations }, position) {
  const sources = [...new Set(citations.map(({ source }) => source))].join(" ");
  const mark = ["supported", "quoted"].includes(verdict) ? "" : ` ${verdictName(verdict)}`;
  return [
    lead && `${lead} `,
    h(
      "span",
      claimButton(position, verdict),
      verdict === "quoted" ? `“${text}”` : text,
      h("span", { class: "cite" }, h("span", { class: "unseen" }, ` ${verdictName(verdict)}, source `), sources + mark),
    ),
    " ",
  ];
}

function calculation({ working, header, shown, matched }) {
  const row = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return [
    working && h("p", { class: "soft small" }, working),
    h(
      "div",
      { class: "scrolls", tabindex: 0 },
      h(
        "table",
        {},
        row("th", header),
        shown.map((cells) => row("td", cells)),
      ),
    ),
    shown.length < matched &&
      h("p", { class: "soft small" }, `These are ${shown.length} of the ${matched.toLocaleString()} rows.`),
  ];
}
