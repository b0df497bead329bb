// A run at work. Its events are replayed from the start, so a reload loses nothing.

import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { api } from "./api.js";
import { isAlive, statusName } from "./controls.js";
import { count, fill, h } from "./dom.js";
import { show } from "./router.js";

const ADVISING = ["unread", "warning", "notice"]; // other messages hold the asker's own words

function stepText({ kind, data }) {
  if (kind === "resumed") return "Resumed";
  if (kind === "read") return `Read ${data.title}`;
  if (kind !== "finished") return ADVISING.includes(kind) ? advice(data.message) : data.message;
  if (data.status === "failed") return `Failed${data.error ? `: ${advice(data.error)}` : ""}`;
  return data.status === "cancelled" ? "Stopped" : `Finished: ${statusName(data.status)}`;
}

export function stepItem(event) {
  const kind = event.kind === "finished" ? event.data.status : event.kind;
  return h("li", {}, h("span", { class: "agent" }, event.agent), h("span", { class: `is-${kind}` }, stepText(event)));
}

/** What is going on right now, with a clock that shows that the page is alive. */
export function nowBar(since, signal, onstop) {
  const text = h("span", { class: "grow", role: "status" }, "Starting");
  const detail = h("span", { class: "soft small" });
  const clock = h("span", { class: "clock soft small" });
  const left = h("span", { class: "soft small" });
  const tick = () => {
    const minutes = Math.round((bar.until - Date.now()) / 60000);
    left.textContent = !bar.until
      ? ""
      : minutes > 0
        ? `about ${count(minutes, "minute")} left`
        : minutes > -1
          ? "nearly done"
          : "longer than expected";
    const seconds = Math.max(0, Math.floor((Date.now() - bar.since) / 1000));
    clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  };
  const bar = {
    since,
    until: 0,
    element: h(
      "div",
      { class: "now row" },
      h("span", { class: "spinner" }),
      h("div", { class: "grow" }, text, h("br"), detail),
      left,
      clock,
      h("button", { type: "button", onclick: onstop }, "Stop"),
    ),
    say(message, progress = false) {
      detail.textContent = progress ? message : ""; // outside the live region: it changes every second
      if (!progress) text.textContent = message;
    },
  };
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : tick()), 1000);
  tick();
  return bar;
}

export function liveView(run, signal) {
  const { box, action } = problems();
  const now = nowBar(
    new Date(run.started),
    signal,
    action(async () => {
      await api(`/api/runs/${run.id}/cancel`, { method: "POST" });
      if (!signal.aborted) await show();
    }),
  );
  const plan = h("ol", { class: "plan" });
  const planned = h("section", { hidden: true }, h("h2", { class: "label" }, "Plan"), plan);
  const sections = h("div", { class: "report" });
  const steps = h("ol", { class: "steps" });
  const log = h("div", { class: "log", tabindex: 0, role: "region", "aria-label": "Steps" }, steps);
  const tally = h("h2", { class: "label" }, "Steps");
  const pages = { read: 0, unread: 0 };
  let step = "Starting";
  let heading = null;

  function take(event) {
    const { kind, data } = event;
    now.say((step = stepText(event)), kind === "progress");
    if (kind === "progress") return;
    if (kind === "estimate") now.until = Date.parse(event.timestamp) + 1000 * data.seconds;
    if (kind === "gaps" || kind === "resumed") now.until = 0;
    if (kind === "resumed") {
      now.since = new Date(Date.parse(event.timestamp) - 1000 * (data.seconds ?? 0));
      pages.read = pages.unread = 0;
      for (const part of [plan, sections, steps]) fill(part);
    }
    if (kind in pages) {
      pages[kind] += 1;
      tally.textContent = `Steps · ${count(pages.read, "source")} read${pages.unread ? `, ${pages.unread} failed` : ""}`;
    }
    if (data.questions) {
      planned.hidden = false;
      plan.append(...data.questions.map((question) => h("li", {}, question)));
    }
    if (kind === "section" || kind === "written")
      [...plan.children].find((line) => line.textContent === data.heading)?.classList.add("done");
    if (kind === "verdict" && data.published) {
      if (data.heading !== heading || !sections.lastChild)
        sections.append(data.heading ? h("h3", {}, data.heading) : "", h("p", {}));
      heading = data.heading;
      sections.lastChild.append(...sentence(data));
    }
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
    steps.append(stepItem(event));
    if (following) log.scrollTop = log.scrollHeight;
  }

  const source = new EventSource(`/api/runs/${run.id}/events`);
  signal.addEventListener("abort", () => source.close());
  source.onopen = () => now.say(step);
  source.onmessage = ({ data }) => take(JSON.parse(data));
  // The stream ends with the run. If only the connection broke, the browser takes it up at the last event.
  source.onerror = () =>
    api(`/api/runs/${run.id}`, { signal }).then(
      (state) => (!isAlive(state) || source.readyState === EventSource.CLOSED) && show(),
      ({ status }) => (status ? show() : now.say("The connection is lost. Trying again…")),
    );

  return h(
    "div",
    { class: "split" },
    h("div", {}, h("h1", {}, run.question), now.element, box, planned, sections),
    h("aside", { class: "activity", "aria-label": "Activity" }, tally, log),
  );
}

function sentence({ text, verdict, quotes }) {
  const title = quotes.map(([source, quote]) => `${source}: “${quote}”`).join("\n");
  return [
    h(
      "span",
      { class: verdict, title },
      verdict === "quoted" ? `“${text}”` : text,
      h("span", { class: "cite" }, verdict),
    ),
    " ",
  ];
}
