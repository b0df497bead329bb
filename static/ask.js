import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { api } from "./api.js";
import { chip, messageBox } from "./controls.js";
import { fill, h } from "./dom.js";
import { draftOf, keep } from "./drafts.js";
import { runItem } from "./history.js";
import { nowBar } from "./live.js";
import { depthChoices, entered, moreOptions } from "./options.js";
import { planForm } from "./plan.js";
import { go, inAddress, show } from "./router.js";
import { attachments, sourceTicks } from "./sources.js";

const SERVICES = { model: "Model", search: "Search", encoders: "Checker", ocr: "OCR", browser: "Browser" };
const starting = new WeakSet(); // the drafts whose run is on its way, which outlasts the view

export async function askView(signal) {
  const [offered, recent] = await Promise.all([api("/api/sources", { signal }), api("/api/runs?limit=5", { signal })]);
  return [
    "Ask",
    h(
      "div",
      { class: "page" },
      h(
        "div",
        { class: "hero" },
        h("h1", {}, "What do you want to know?"),
        h("p", { class: "soft" }, "Every sentence of the answer opens the exact words of its source."),
      ),
      composer(offered, signal),
      services(signal),
      recent.runs.length > 0 && [
        h("h2", { class: "label" }, "Recent"),
        h(
          "ul",
          { class: "list" },
          recent.runs.map((run) => runItem(run)),
        ),
      ],
    ),
  ];
}

function composer(offered, signal) {
  const suggested = inAddress("web"); // by a chat, and shown here before it goes out
  const draft = draftOf(`ask:${suggested}`);
  const { box, action } = problems();
  const files = attachments(offered, draft, signal);
  const ticks = sourceTicks(offered, draft, { served: !suggested, library: false });
  const web = chip("web", "Web");
  const options = moreOptions(offered);
  // With the focus, a second press of the Enter that led here would send a suggestion unseen.
  const question = messageBox("Question", "Ask a question, or name a topic", !suggested);
  const review = h(
    "button",
    { title: "See and change the report's sections and searches before it starts" },
    "Plan first",
  );
  const planned = h("div", { "aria-live": "polite" });
  const form = h(
    "form",
    { class: "composer", onsubmit: action(({ submitter }) => (submitter === review ? plan() : research())) },
    question,
    h(
      "div",
      { class: "row" },
      depthChoices(),
      web,
      ticks.controls,
      files.button,
      h("span", { class: "row actions" }, h("button", { class: "primary" }, "Research"), review),
    ),
    files.list,
    options.element,
  );

  /** As on the command line, naming a private source turns the web off, unless it was ticked by hand. */
  function settleWeb() {
    const { served, library } = ticks.chosen();
    const named = served || library || files.transfers.items.length > 0;
    web.control.checked =
      !web.control.disabled && (draft.values.fields?.web ?? (!named || (served && offered.web === true)));
  }

  async function send(path, more, stopping) {
    const uploads = await files.arrived();
    stopping?.throwIfAborted();
    settleWeb();
    const body = { ...entered(form), ...ticks.chosen(), uploads, web: web.control.checked };
    localStorage.depth = body.depth;
    return api(path, { body: { ...body, ...more(body) }, signal: stopping }).catch((error) => {
      if (signal.aborted || !form.elements[error.field]) throw error;
      options.blame(form.elements[error.field], error.message);
    });
  }

  const forAPlan = ({ depth }) => ({ mode: "plan_a", depth: depth === "quick" ? "standard" : depth });

  /** It goes on when its asker leaves the page, and a failure then waits for their return. */
  async function start(plan) {
    if (starting.has(draft)) return;
    starting.add(draft);
    try {
      const run = await send("/api/runs", (body) => plan && { ...forAPlan(body), plan });
      if (!run) return;
      draft.discard();
      if (!signal.aborted) return await go(`/runs/${run.id}`);
    } catch (error) {
      if (!signal.aborted) throw error;
      draft.save({ failure: error.message });
    } finally {
      starting.delete(draft);
    }
    // Someone who has moved on is not pulled back; the run is in the list of recent ones.
    if (["/", "/history"].includes(location.pathname)) await show();
  }

  async function plan() {
    const isEdited = draft.values.plan && Object.keys(draft.values.planEdits).length > 0;
    if (isEdited && !confirm("Replace the plan that you have edited with a new one?")) return;
    const [stop, planFor] = [new AbortController(), question.value];
    const stopping = AbortSignal.any([signal, stop.signal]);
    const now = nowBar(new Date(), stopping, () => stop.abort());
    now.say("Planning the report. Nothing is searched yet.");
    fill(planned, now.element);
    try {
      const proposed = await send("/api/plan", forAPlan, stopping);
      if (proposed) draft.save({ plan: proposed, planFor, planEdits: {} });
    } finally {
      if (planned.contains(document.activeElement)) review.focus();
      stop.abort();
      showPlan();
    }
    planned.querySelector("textarea")?.focus();
  }

  function showPlan() {
    const discard = () => {
      draft.save({ plan: null });
      fill(planned);
      question.focus();
    };
    fill(planned, draft.values.plan && planForm(draft, question, start, discard));
  }

  /** While a plan is shown, there is no way to start that passes it over. */
  const research = () => (draft.values.plan ? planned.querySelector("form").requestSubmit() : start());

  box.textContent = draft.values.failure ?? "";
  draft.save({ failure: null });
  question.value = suggested;
  web.control.disabled = offered.web === false;
  keep(form, draft);
  form.addEventListener("input", settleWeb);
  files.transfers.addEventListener("change", settleWeb, { signal });
  settleWeb();
  options.unfoldIfUsed();
  showPlan();
  const warning =
    "This question comes from a chat, and may hold words from your files. Check it before it goes to the web.";
  return [suggested && h("p", { class: "notice" }, warning), form, box, planned];
}

function services(signal) {
  const list = h("ul", { class: "services", "aria-label": "Services", "aria-live": "polite" });
  const item = ([name, { ok, essential, detail }]) =>
    ok
      ? h(
          "li",
          { class: "up", title: detail },
          name === "model" ? `Model: ${detail}` : SERVICES[name],
          h("span", { class: "unseen" }, " works"),
        )
      : h("li", { class: essential ? "down problem" : "down" }, h("strong", {}, `${SERVICES[name]}: `), advice(detail));
  api("/api/health", { signal }).then(
    (health) => fill(list, Object.entries(health.services).map(item)),
    (error) => fill(list, h("li", { class: "down" }, error.message)),
  );
  return list;
}
