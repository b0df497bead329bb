// A run's page: live while it works, then its report beside the evidence.

import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { askAgain } from "./again.js";
import { api, rendered } from "./api.js";
import { changeEvidence } from "./changes.js";
import { RESUMABLE, isAlive, statusBadge } from "./controls.js";
import { count, h, when } from "./dom.js";
import { draftOf } from "./drafts.js";
import { evidencePane } from "./evidence.js";
import { exportMenu } from "./exports.js";
import { graphPanel } from "./graph.js";
import { runActions } from "./history.js";
import { liveView } from "./live.js";
import { auditPanel, critiquePanel, draftPanel, stepsPanel } from "./panels.js";
import { go } from "./router.js";
import { tabs } from "./tabs.js";
import { evidenceOf, thread } from "./thread.js";

const WITHOUT_RESULT = {
  damaged: "Its files are damaged, so it cannot be shown. Restore its folder, or delete it and ask again.",
  interrupted: "It was interrupted. Resuming repeats no finished step.",
};

export async function runView(signal, id) {
  const base = `/api/runs/${id}`;
  const run = await api(base, { signal });
  if (isAlive(run)) return [run.question, liveView(run, signal)];
  const { result } = run;
  const head = toolbar(run, signal);
  if (!result) {
    return [
      run.question || id,
      h("div", { class: "page" }, h("h1", {}, run.question || id), head, h("p", {}, WITHOUT_RESULT[run.status])),
    ];
  }
  const [nodes, talk] = await Promise.all([rendered(`${base}/report`, signal), followUps(id, signal)]);
  const report = h("article", { class: "report", lang: result.language }, nodes);
  numberSections(report);
  adviseHere(report, result);
  const panels = {
    ...(result.changes && { Changes: () => changesPanel(report, result.changes) }),
    Report: () => [report, result.sources.length > 0 && talk.section],
    Draft: () => draftPanel(result, report, base),
    Critique: () => critiquePanel(result),
    Audit: () => auditPanel(result),
    Graph: () => graphPanel(result),
    Steps: () => stepsPanel(base),
  };
  const root = h("div", { class: "split" }, h("div", {}, head, report.querySelector(".part-title"), tabs(panels)));
  evidencePane(root, (element) => {
    const change = result.changes?.items[element.dataset.change];
    return change ? changeEvidence(change) : evidenceOf(element, result, talk.turns);
  });
  return [run.question, root];
}

function changesPanel(report, { earlier }) {
  const part = report.querySelector(".part-changes").cloneNode(true);
  part.querySelector("p").append(" ", h("a", { href: `/runs/${earlier}` }, "Open that run"));
  return h("div", { class: "report" }, part);
}

function toolbar(run, signal) {
  const { id, result, status, error } = run;
  const { box, action } = problems();
  const facts = [
    when(run.started),
    result && count(result.sources.length, "source"),
    result && duration(result.usage.seconds),
  ];
  const again = result && !RESUMABLE.includes(status) && askAgain(run, action, signal);
  return [
    h(
      "div",
      { class: "row toolbar small" },
      statusBadge(run),
      h("span", { class: "soft grow" }, facts.filter(Boolean).join(" · ")),
      again?.button,
      result && exportMenu(id, action, signal),
      runActions(run, action, signal, () => go("/history")),
    ),
    box,
    again?.form,
    error &&
      status !== "damaged" &&
      h("p", { class: "problem", role: "alert" }, h("strong", {}, "The last try failed. "), advice(error)),
  ];
}

const duration = (seconds) => (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

/** So that a follow-up can say "expand section 2". */
function numberSections(report) {
  report.querySelectorAll(".part-findings h2").forEach((heading, at) => (heading.dataset.number = at + 1));
}

/** Only our own remarks are reworded: a claim or a quote may be about a flag of the same name. */
function adviseHere(report, { error }) {
  const texts = document.createTreeWalker(report.querySelector(".part-verification"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = advice(texts.currentNode.data);
  const opening = error && report.querySelector(".part-answer p")?.firstChild;
  if (opening) opening.textContent = opening.textContent.replace(error, ""); // the toolbar has the latest one
}

/** Whatever is wrong with them, the report is still shown. */
async function followUps(run, signal) {
  const talk = await followUpThread(run, signal).catch(({ message }) => ({
    element: h("p", { class: "problem" }, message),
    turns: [],
  }));
  const note =
    "Answers come from this report's own copy of its sources, even of a file that has since changed or left the library.";
  const heading = [h("h2", { class: "label" }, "Follow up"), h("p", { class: "soft small" }, note)];
  return { section: h("section", { class: "follow-up" }, heading, talk.element), turns: talk.turns };
}

async function followUpThread(run, signal) {
  const [[latest], offered] = await Promise.all([
    api("/api/chats", { query: { run }, signal }),
    api("/api/sources", { signal }),
  ]);
  const settings = {
    offered,
    draft: draftOf(`follow-up:${run}`),
    begin: () => api("/api/chats", { body: { run, rejoin: true } }),
    placeholder: "Ask about this report, or say “shorter” or “expand section 2”",
  };
  return thread(latest ? await api(`/api/chats/${latest.id}`, { signal }) : null, settings, signal);
}
