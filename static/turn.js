// One message of a conversation, with its answer.

import { advice } from "./advice.js";
import { claimButton, h } from "./dom.js";
import { go } from "./router.js";

export function turnItem(turn, number, mayUseWeb) {
  const shown = turn.claims.map((claim, position) => ({ claim, position })).filter(({ claim }) => claim.published);
  const prose = shown.filter(({ position }) => !turn.code.includes(position));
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
      prose.length > 0 && h("p", {}, prose.map(sentence)),
      turn.code.map((position) =>
        h("pre", claimButton(position), h("code", {}, turn.claims[position].citations[0].quote)),
      ),
      shown.map(({ claim }) => claim.calculation && calculation(claim.calculation)),
      turn.remark && h("p", {}, turn.uncovered.length ? turn.remark : advice(turn.remark)),
    ),
    mayUseWeb && turn.uncovered.length > 0 && h("div", { class: "row small" }, turn.uncovered.map(offer)),
    h(
      "p",
      { class: "soft small path" },
      turn.path.join(" → "),
      turn.question && turn.question !== turn.message && [h("br"), `Taken as: ${turn.question}`],
    ),
  );
}

function sentence({ claim: { text, verdict, lead, citations }, position }) {
  const sources = [...new Set(citations.map(({ source }) => source))].join(" ");
  const mark = ["supported", "quoted"].includes(verdict) ? "" : ` ${verdict}`;
  return [
    lead && `${lead} `,
    h(
      "span",
      claimButton(position, verdict),
      verdict === "quoted" ? `“${text}”` : text,
      h("span", { class: "cite" }, h("span", { class: "unseen" }, ` ${verdict}, source `), sources + mark),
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
