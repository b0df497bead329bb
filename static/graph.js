// Sub-questions, their claims, and the sources behind those, from left to right.

import { claimButton, h, svg } from "./dom.js";

const COLUMNS = [
  { x: 1, width: 170, name: "Sub-questions" },
  { x: 216, width: 290, name: "Claims" },
  { x: 566, width: 169, name: "Sources" },
];
const PITCH = 50;
const HEIGHT = 42;
const CHARACTER = 6.6;

export function graphPanel({ sections, claims, sources, table }) {
  const placed = sections.flatMap((section) => section.claims);
  const cells = table?.cells.flat().filter((cell) => cell !== null && !placed.includes(cell)) ?? [];
  const groups = [...sections, { heading: "Comparison", claims: cells }].filter((group) => group.claims.length);
  const order = groups.flatMap((group) => group.claims);
  if (!order.length) return h("p", { class: "soft" }, "Nothing was published, so there is nothing to draw.");

  const claimY = (position) => 30 + order.indexOf(position) * PITCH;
  const middle = (positions) => positions.reduce((sum, position) => sum + claimY(position), 0) / positions.length;
  const cites = (position, source) => claims[position].citations.some((citation) => citation.source === source.id);
  const cited = sources
    .map((source) => ({ source, by: order.filter((position) => cites(position, source)) }))
    .filter(({ by }) => by.length)
    .sort((a, b) => middle(a.by) - middle(b.by));
  let floor = 30;
  for (const entry of cited) floor = (entry.y = Math.max(floor, middle(entry.by))) + PITCH;

  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 736 ${Math.max(floor, 30 + order.length * PITCH)}`,
      role: "group",
      "aria-label": "Sub-questions, claims and sources",
    },
    COLUMNS.map(({ x, name }) => svg("text", { x, y: 14, class: "column" }, name)),
    groups.map((group) => group.claims.map((position) => edge(0, middle(group.claims), claimY(position), position))),
    cited.map(({ by, y }) => by.map((position) => edge(1, claimY(position), y, position))),
    groups.map((group) =>
      node(
        0,
        middle(group.claims),
        group.heading ?? (["summary", "conclusion"].includes(group.role) ? `The ${group.role}` : group.question),
      ),
    ),
    order.map((position) =>
      node(1, claimY(position), claims[position].text, claimButton(position, claims[position].verdict)),
    ),
    cited.map(({ source, y }) => node(2, y, `[${source.id}] ${source.title}`)),
  );
  for (const name of ["pointerover", "focusin"]) {
    drawing.addEventListener(name, ({ target }) => {
      const position = target.closest("[data-claim]")?.dataset.claim;
      for (const path of drawing.querySelectorAll("path")) path.classList.toggle("lit", path.dataset.of === position);
    });
  }
  return h("div", { class: "graph" }, drawing);
}

function edge(column, from, to, position) {
  const [left, right] = [COLUMNS[column].x + COLUMNS[column].width, COLUMNS[column + 1].x];
  const [bend, y1, y2] = [(left + right) / 2, from + HEIGHT / 2, to + HEIGHT / 2];
  return svg("path", { d: `M${left} ${y1}C${bend} ${y1} ${bend} ${y2} ${right} ${y2}`, "data-of": position });
}

function node(column, y, text, attributes = {}) {
  const { x, width } = COLUMNS[column];
  const room = Math.floor((width - 16) / CHARACTER / (/[\u3000-\ud7af]/.test(text) ? 2 : 1));
  const lines = text.match(new RegExp(`\\S.{0,${room - 2}}(?=\\s|$)|\\S{1,${room}}`, "gu")) ?? [];
  const shown = lines.length > 2 ? [lines[0], `${lines[1]}…`] : lines;
  return svg(
    "g",
    attributes,
    svg("title", {}, text),
    svg("rect", { x, y, width, height: HEIGHT, rx: 7 }),
    shown.map((line, at) => svg("text", { x: x + 8, y: y + 25 - 7.5 * (shown.length - 1) + 15 * at }, line)),
  );
}
