// The evidence pane: a claim's verdict, and its saved source scrolled to the quote.

import { baseName, fill, h, outcomeOf, svg, verdictBadge, verdictName } from "./dom.js";
import { differing, savedText } from "./saved.js";

const MEANINGS = {
  supported: "The source says so, as judged by a checker that can err.",
  quoted: "The source's own words.",
  inferred: "Drawn from the cited facts. No source says it.",
  unchecked: "Its names and numbers match, but its meaning was not checked.",
  unsupported: "What it cites does not say so, or says otherwise.",
};
const STEPS = { Enter: 0, " ": 0, ArrowDown: 1, ArrowRight: 1, j: 1, ArrowUp: -1, ArrowLeft: -1, k: -1 };

/**
 * Adds the pane to `root`, and opens it for any `[data-claim]` within.
 * `find(element)` gives that element's `{ claim, sources, load }`, where `load(citation)` gives an excerpt.
 */
export function evidencePane(root, find) {
  const pane = h("aside", { class: "pane", "aria-label": "Evidence", tabindex: -1 });
  const announcer = h("p", { class: "unseen", role: "status" });
  let current = null;
  let latest = 0;
  let inPrint = true;

  function choose(element) {
    current?.removeAttribute("aria-current");
    (current = element)?.setAttribute("aria-current", "true");
    pane.classList.toggle("open", Boolean(element));
    pane.ariaBusy = element && "true";
    return ++latest;
  }

  function close() {
    if (pane.contains(document.activeElement)) current?.focus();
    choose(null);
    fill(pane, legend());
  }

  async function open(element, position = 0) {
    const mine = choose(element);
    element.scrollIntoView({ block: "nearest" });
    const { claim, sources, load } = find(element);
    const citation = claim.citations[position];
    const excerpt = citation && (await load(citation).catch((error) => ({ error: error.message })));
    if (mine !== latest) return;
    const focused = pane.contains(document.activeElement) && (document.activeElement.dataset.control ?? "none");
    const button = (control, attributes, text) => h("button", { "data-control": control, ...attributes }, text);
    const choices = claim.citations.map(({ source }, number, all) => {
      const name = `Quote ${number + 1} · source ${source}`;
      const attributes = { title: name, "aria-label": name, "aria-pressed": String(number === position) };
      return button(
        number,
        { ...attributes, onclick: () => open(element, number) },
        all.length > 2 ? `${number + 1}` : name,
      );
    });
    const turnOver = () => {
      inPrint = !inPrint;
      open(element, position);
    };
    const source = citation && sources[citation.source - 1];
    const view =
      excerpt?.printed &&
      button(
        "view",
        { class: "quiet view", onclick: turnOver },
        inPrint ? "Show the saved text" : "Show the printed page",
      );
    fill(
      pane,
      h(
        "div",
        {},
        verdict(claim, close),
        choices.length > 1 && h("div", { class: "row quotes small soft" }, choices.length > 2 && "Quotes", choices),
      ),
      citation && [origin(source, citation, excerpt, view), quoteInPlace(excerpt, citation, claim, inPrint)],
    );
    pane.ariaBusy = null;
    announcer.textContent = `${verdictName(outcomeOf(claim))}. ${citation ? `${source.title}: ${citation.quote}` : ""}`;
    scrollToQuote(pane);
    if (focused) (pane.querySelector(`[data-control="${focused}"]`) ?? pane).focus({ preventScroll: true });
  }

  root.addEventListener("click", (event) => {
    const element = event.target.closest("[data-claim]");
    if (element && getSelection().isCollapsed) open(element);
  });
  // Tab keeps to the order of the page, and an open pane comes along.
  root.addEventListener("keyup", ({ key, target }) => {
    if (key === "Tab" && current && target !== current && target.matches("[data-claim]")) open(target);
  });
  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return close();
    const element = event.target.closest("[data-claim]");
    if (!element || !(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
    const shown = [...root.querySelectorAll("[data-claim]")].filter((each) => each.getClientRects().length);
    const next = shown[shown.indexOf(element) + STEPS[event.key]];
    if (!next) return;
    event.preventDefault();
    if (event.key === "Enter" && next === current) return pane.focus({ preventScroll: true });
    next.focus();
    open(next);
  });
  root.append(pane, announcer);
  close();
}

function legend() {
  return h(
    "div",
    {},
    h("h2", {}, "Evidence"),
    h(
      "p",
      { class: "soft" },
      "Choose any sentence to see the words behind it. Arrow keys go from one to the next, and Enter goes on into this pane.",
    ),
    h(
      "dl",
      { class: "legend small" },
      Object.entries(MEANINGS).map(([name, meaning]) => [
        h("dt", {}, verdictBadge(name)),
        h("dd", { class: "soft" }, meaning),
      ]),
    ),
  );
}

function verdict(claim, onclose) {
  const reason = claim.reason || (!claim.published && "the report had no place for it");
  return [
    h(
      "div",
      { class: "row" },
      verdictBadge(outcomeOf(claim)),
      h("span", { class: "grow" }),
      h("button", { class: "quiet", "aria-label": "Close the evidence", onclick: onclose }, "✕"),
    ),
    h("p", { class: "restated" }, differing(claim.text, claim.reason)),
    h(
      "p",
      { class: "soft small" },
      reason ? `${claim.published ? "Why" : "Removed"}: ${reason}.` : MEANINGS[claim.verdict],
    ),
    claim.calculation?.working && h("p", { class: "soft small" }, claim.calculation.working),
  ];
}

function origin(source, citation, { original, whole }, control) {
  const site = /^https?:/.test(source.location) ? source.location.split("/")[2] : baseName(source.location);
  const heading = citation.context.replace(source.title, "").replace(/^ › /, "");
  const place = citation.place || (citation.page && `page ${citation.page}`);
  const remembered = source.remembered && `remembered from ${source.remembered}`;
  const facts = [
    source.venue?.name ?? (site !== source.title && site),
    source.date ?? source.year,
    remembered,
    heading,
    place,
  ];
  const link = (href, text) => href && h("a", { href, target: "_blank", rel: "noreferrer" }, text);
  return h(
    "div",
    { class: "origin" },
    h("h2", {}, `[${source.id}] ${source.title}`),
    h("p", { class: "soft small" }, facts.filter(Boolean).join(" · ")),
    citation.lead_in &&
      !citation.lead_in.startsWith("|") &&
      h("p", { class: "soft small" }, `Under: ${citation.lead_in}`),
    h("div", { class: "row small" }, link(original, "Open the original"), link(whole, "Whole saved text"), control),
  );
}

function quoteInPlace(excerpt, citation, { reason }, inPrint) {
  if (excerpt.error)
    return h("div", { class: "problem" }, excerpt.error, h("p", {}, `The quote is: “${citation.quote}”`));
  if (inPrint && excerpt.printed) return printed(excerpt, citation.page);
  return h(
    "div",
    { class: "saved", tabindex: 0, role: "region", "aria-label": "Saved source" },
    savedText(excerpt, { header: citation.lead_in, reason }),
  );
}

function printed({ quote, printed: { picture, width, height, marks } }, page) {
  return h(
    "div",
    { class: "printed", tabindex: 0, role: "region", "aria-label": `Page ${page} as printed` },
    h(
      "p",
      { class: marks.length ? "unseen" : "small" },
      marks.length ? quote : `These words could not be marked on the page: “${quote}”`,
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
      svg("image", { href: picture, width, height }),
      marks.map(([left, top, right, bottom]) =>
        svg("rect", { x: left - 3, y: top - 1, width: right - left + 6, height: bottom - top + 2, rx: 4 }),
      ),
    ),
  );
}

/** The box around all of the quote's lines. */
function extentOf(marks) {
  const boxes = [...marks].map((mark) => mark.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
  return { left, top, width: right - left, height: bottom - top };
}

/** Only the pane scrolls, which `scrollIntoView` would not keep to. A printed page shrinks until the quote fits. */
function scrollToQuote(pane) {
  const marks = pane.querySelectorAll(".saved mark, .printed rect");
  if (!marks.length) return;
  const sheet = marks[0].closest(".saved, .printed");
  const page = sheet.querySelector("svg");
  if (page) {
    const { width, height } = extentOf(marks);
    const scale = Math.min(1, (sheet.clientWidth - 16) / width, (sheet.clientHeight - 24) / height);
    page.style.minWidth = `${page.getBoundingClientRect().width * scale}px`;
  }
  const [outer, inner] = [sheet.getBoundingClientRect(), extentOf(marks)];
  const left = page ? inner.left - outer.left - (sheet.clientWidth - inner.width) / 2 : 0;
  sheet.scrollBy(left, inner.top - outer.top - Math.max(12, (sheet.clientHeight - inner.height) / 2.5));
}
