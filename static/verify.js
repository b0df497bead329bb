// Audit anyone's report: each sentence beside the words of the source that it cites.

import { problems } from "./actions.js";
import { api, events } from "./api.js";
import { claimButton, count, download, fill, h, throttled, verdictName } from "./dom.js";
import { draftOf, keep } from "./drafts.js";
import { evidencePane } from "./evidence.js";
import { attachments } from "./sources.js";

/** It goes on while another view is shown. The server keeps nothing of it, so a reload ends it. */
class Audit extends EventTarget {
  claims = [];
  sources = [];
  #stopping = new AbortController();
  #changed = throttled(() => this.dispatchEvent(new Event("change")), 100);

  /** It settles once the report has been read, and fails if that cannot be. */
  async start(body) {
    const news = events("/api/verify", { body: { ...body, stream: true }, signal: this.#stopping.signal });
    Object.assign(this, (await news.next()).value);
    this.#follow(news);
  }

  stop() {
    this.#stopping.abort();
  }

  async #follow(news) {
    let why = "The connection was lost.";
    try {
      for await (const event of news) {
        if (event.claim) this.claims.push(this.#asClaim(event));
        else if (event.error) why = event.error;
        else this.outcome = event;
        this.#changed();
      }
    } catch (error) {
      why = error.name === "AbortError" ? "The audit was stopped." : error.message;
    }
    if (!this.outcome)
      this.error = `${why} Not checked: the last ${count(this.sentences - this.claims.length, "sentence")}.`;
    this.#changed();
  }

  #asClaim({ claim, links }) {
    const citations = claim.quotes.map((quote, at) => {
      const { location, title } = quote;
      const known = this.sources.find((source) => source.location === location);
      const source = known?.id ?? this.sources.push({ id: this.sources.length + 1, location, title });
      return { ...quote, source, context: "", original: links[at] };
    });
    const reason = claim.reason || (claim.verdict === "uncited" ? "it cites nothing" : "");
    return { ...claim, reason, published: true, citations };
  }
}

let latest = null;

export async function verifyView(signal) {
  const offered = await api("/api/sources", { signal });
  const root = h("div");
  const draw = () => fill(root, latest ? findings(latest, another, signal) : asking);
  const asking = reportForm(offered, draw, signal);

  function another() {
    latest.stop();
    latest = null;
    draw().querySelector("textarea").focus();
  }

  return ["Verify", draw()];
}

function reportForm(offered, onstarted, signal) {
  const draft = draftOf("verify");
  const { box, action } = problems();
  const files = attachments(offered, draft, signal);
  const text = h("textarea", {
    name: "text",
    "aria-label": "Report",
    placeholder: "Paste a report with its list of sources, or drop it here as Markdown, HTML, DOCX or PDF",
    "data-focus": true,
    onpaste: (event) => keepLinks(event, files),
  });
  const which = h("select", { "aria-label": "The report is" });
  const choice = h("label", { class: "row" }, "The report is", which);
  const form = h(
    "form",
    { class: "composer", onsubmit: action(start) },
    text,
    h("div", { class: "row" }, files.button, choice, h("button", { class: "primary" }, "Verify")),
    files.list,
  );

  /** The other files are those that it cites. */
  function offerChoices() {
    const chosen = which.selectedOptions[0]?.text;
    const options = [
      ...(text.value.trim() ? [h("option", { value: "" }, "the pasted text")] : []),
      ...files.transfers.items.map(({ name }, at) => h("option", { value: at }, name)),
    ];
    fill(which, options);
    const kept = which.dataset.chosen && options.find((option) => option.text === chosen);
    if (kept) kept.selected = true;
    choice.hidden = options.length < 2;
  }

  async function start() {
    const uploads = await files.arrived();
    offerChoices();
    if (!which.options.length) throw new Error("Paste a report, or add its file.");
    const audit = new Audit();
    await audit.start(which.value ? { upload: uploads[which.value], uploads } : { text: text.value, uploads });
    latest = audit;
    onstarted().querySelector("h1").focus();
  }

  keep(form, draft);
  which.addEventListener("change", () => (which.dataset.chosen = "true"));
  text.addEventListener("input", offerChoices);
  files.transfers.addEventListener("change", offerChoices, { signal });
  offerChoices();
  const about = "Each sentence is checked against the pages that it cites. If it cites files, add those too.";
  return h(
    "div",
    { class: "page" },
    h("div", { class: "hero" }, h("h1", {}, "Verify any report"), h("p", { class: "soft" }, about)),
    form,
    box,
  );
}

/** Text that is copied from a page has its links only in the clipboard's HTML, so that goes in as a file. */
function keepLinks(event, files) {
  const [page, plain] = ["text/html", "text/plain"].map((type) => event.clipboardData.getData(type));
  const links = [...page.matchAll(/<a\s[^<>]*?href="(https?:[^"&#]*)/g)];
  if (links.every(([, address]) => plain.includes(address))) return;
  event.preventDefault();
  files.add(Promise.resolve([new File([`<!doctype html><meta charset="utf-8">${page}`], "pasted report.html")]));
}

function findings(audit, another, signal) {
  const state = h("div", { role: "status" });
  const report = h("article", { class: "report" });
  const stop = h("button", { onclick: () => audit.stop() }, "Stop");
  const page = () => new Blob([audit.outcome.page], { type: "text/html" });
  const save = h("button", { onclick: () => download(page(), "audit.html") }, "Save as a page");
  const title = h("h1", { class: "grow", tabindex: -1 }, "Audit");
  const toolbar = h("div", { class: "row" }, title, stop, save, h("button", { onclick: another }, "Verify another"));
  const root = h("div", { class: "split" }, h("div", {}, toolbar, state, report));
  let shown = 0;

  function draw() {
    for (; shown < audit.claims.length; shown++) {
      const [claim, last] = [audit.claims[shown], audit.claims[shown - 1]];
      if (claim.heading && claim.heading !== last?.heading) report.append(h("h3", {}, claim.heading));
      if (claim.block !== last?.block) report.append(h("p"));
      report.lastChild.append(sentence(claim, shown), " ");
    }
    stop.hidden = Boolean(audit.outcome || audit.error);
    save.hidden = !audit.outcome;
    fill(state, progress(audit));
  }

  audit.addEventListener("change", draw, { signal });
  draw();
  evidencePane(root, ({ dataset }) => ({
    claim: audit.claims[dataset.claim],
    sources: audit.sources,
    load: async (quote) => quote,
  }));
  return root;
}

function sentence({ text, verdict, citations }, position) {
  const numbers = verdict === "supported" && [...new Set(citations.map(({ source }) => source))].join(" ");
  const name = h("span", { class: numbers && "unseen" }, ` ${verdictName(verdict)} `);
  return h("span", claimButton(position, verdict), text, h("span", { class: "cite" }, name, numbers));
}

function progress({ outcome, error, claims, sentences, ahead }) {
  if (error) return h("p", { class: "problem" }, error);
  if (!outcome) {
    const waits = ahead > 0 && !claims.length;
    const step = waits
      ? "Waiting for the runs ahead of it"
      : `Checking sentence ${Math.min(claims.length + 1, sentences)} of ${sentences}`;
    return h("p", { class: "now row" }, h("span", { class: "spinner" }), step);
  }
  return [
    h("p", { class: outcome.ok ? "notice" : "problem" }, h("strong", {}, outcome.summary)),
    outcome.unread.length > 0 &&
      h(
        "div",
        { class: "problem" },
        outcome.unread.map(({ location, reason }) => h("p", {}, `Could not read ${location}: ${reason}.`)),
      ),
    h("p", { class: "soft small" }, `Checked with ${outcome.checked_with}.`),
  ];
}
