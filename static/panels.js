// The tabs that show how a report came about.

import { advice } from "./advice.js";
import { events, rendered } from "./api.js";
import { baseName, claimButton, count, fill, h, outcomeOf, verdictBadge } from "./dom.js";
import { stepItem } from "./live.js";

const SCORES = {
  relevance: "Relevance",
  completeness: "Completeness",
  clarity: "Clarity",
  evidence_usage: "Use of evidence",
};

const listed = (title, items) =>
  items.length > 0 && [
    h("h2", { class: "label" }, title),
    h(
      "ul",
      {},
      items.map((item) => h("li", {}, item)),
    ),
  ];

export async function draftPanel(result, report, base) {
  const draft = h("div", { class: "report" }, await rendered(`${base}/draft`));
  draft.querySelector("h1").remove();
  draft.querySelector("p").remove(); // the note that this is a draft
  for (const paragraph of draft.querySelectorAll("p")) fill(paragraph, struck(paragraph.textContent, result.claims));
  const parts = report.querySelectorAll(".part-answer, .part-summary, .part-findings, .part-conclusion");
  return h(
    "div",
    { class: "versus" },
    h(
      "div",
      {},
      h("h2", { class: "label" }, "The writer's draft, before any check"),
      draft.children.length ? draft : h("p", {}, "The writer was not called."),
    ),
    h(
      "div",
      {},
      h("h2", { class: "label" }, "Published"),
      h(
        "div",
        { class: "report" },
        [...parts].map((part) => part.cloneNode(true)),
      ),
    ),
  );
}

/** The text, with each removed sentence struck out and open to inspection. */
function struck(text, claims) {
  const position = claims.findIndex((claim) => !claim.published && claim.text && text.includes(claim.text));
  if (position < 0) return text;
  const sentence = claims[position].text;
  const at = text.indexOf(sentence);
  return [
    struck(text.slice(0, at), claims),
    h("span", claimButton(position), h("del", {}, sentence)),
    struck(text.slice(at + sentence.length), claims),
  ];
}

export function critiquePanel({ evaluation }) {
  if (!evaluation?.scores)
    return h("p", { class: "soft" }, evaluation?.note || "No critique was made: the run was quick, or ended early.");
  const bars = Object.entries(SCORES).map(([key, name]) => {
    const score = evaluation.scores[key];
    const filled = h("div");
    filled.style.width = `${score * 10}%`;
    return [
      h("span", {}, name),
      h("div", { class: "bar", role: "img", "aria-label": `${score} of 10` }, filled),
      h("strong", { "aria-hidden": "true" }, String(score)),
    ];
  });
  return [
    h("h2", {}, `${evaluation.overall} of 10 overall`),
    h("div", { class: "scores" }, bars),
    h(
      "p",
      { class: "soft small" },
      "The model marks its own answer, and the mark is lowered for each sentence that failed and each gap.",
    ),
    listed("Issues", evaluation.issues),
    listed("Suggested fixes", evaluation.suggested_fixes),
    listed("Gap questions", evaluation.gap_questions),
  ];
}

export function auditPanel({ claims, audit, unread }) {
  const group = (title, published) => {
    const items = claims
      .map(
        (claim, position) =>
          claim.published === published &&
          h(
            "li",
            {},
            h(
              "div",
              { class: "grow" },
              h("span", claimButton(position), claim.text),
              claim.reason && h("p", { class: "soft small" }, `Why: ${claim.reason}.`),
            ),
            verdictBadge(outcomeOf(claim)),
          ),
      )
      .filter(Boolean);
    return (
      items.length > 0 && [h("h2", { class: "label" }, `${title} · ${items.length}`), h("ul", { class: "list" }, items)]
    );
  };
  return [
    h(
      "p",
      {},
      `${count(claims.length, "sentence")} checked.`,
      audit.grounding_score !== null && ` Grounding: ${audit.grounding_score} of 10.`,
    ),
    group("Removed", false),
    group("Published", true),
    listed(
      "Could not be read",
      unread.map(({ location, reason }) => `${baseName(location)}: ${advice(reason)}`),
    ),
  ];
}

export async function stepsPanel(base) {
  const steps = (await Array.fromAsync(events(`${base}/events`))).filter(({ kind }) => kind !== "progress");
  return h("ol", { class: "steps" }, withoutReplays(steps).map(stepItem));
}

/** A resumed run goes through its finished steps again. */
function withoutReplays(steps) {
  const seen = new Set();
  let earlier = new Set();
  return steps.filter(({ kind, data }) => {
    if (kind === "resumed") earlier = new Set(seen);
    const step = `${kind} ${data.message}`;
    seen.add(step);
    return ["resumed", "finished"].includes(kind) || !earlier.has(step);
  });
}
