import { problems } from "./actions.js";
import { api } from "./api.js";
import { refill } from "./controls.js";
import { count, h, when } from "./dom.js";
import { draftOf } from "./drafts.js";
import { evidencePane } from "./evidence.js";
import { rename } from "./router.js";
import { sourceTicks } from "./sources.js";
import { evidenceOf, thread } from "./thread.js";

export async function chatView(signal, id) {
  const [offered, chat, earlier] = await Promise.all([
    api("/api/sources", { signal }),
    id ? api(`/api/chats/${id}`, { signal }) : null,
    !id && conversations(signal),
  ]);
  const draft = draftOf(`chat:${id ?? "new"}`);
  const ticks = !id && sourceTicks(offered, draft, { served: true, library: !offered.served.length });
  const controls = ticks && h("span", { class: "row" }, ticks.controls);

  async function begin() {
    const begun = await api("/api/chats", { body: ticks.chosen() });
    for (const part of [controls, earlier]) part.remove(); // from here on, only files can be added or removed
    draft.moveTo(`chat:${begun.id}`);
    if (!signal.aborted) rename(`/chat/${begun.id}`);
    return begun;
  }

  const talk = thread(
    chat,
    { offered, draft, begin, controls, placeholder: "Ask about your sources", focus: true },
    signal,
  );
  const heading = h(
    "div",
    { class: "row" },
    h("h1", { class: "grow" }, "Chat with your sources"),
    h("a", { class: "button", href: "/chat" }, "New conversation"),
  );
  const report = chat?.report && h("a", { href: `/runs/${chat.report.id}` }, chat.report.name || "the report");
  const root = h("div", { class: "split" }, h("div", {}, heading, talk.element, earlier));
  if (report) talk.element.append(h("p", { class: "soft small about" }, "On the report: ", report));
  if (chat) talk.element.dataset.newestLast = "";
  evidencePane(root, (element) => evidenceOf(element, null, talk.turns));
  return [chat?.turns[0]?.message ?? "Chat", root];
}

async function conversations(signal) {
  const { box, action } = problems();
  const list = h("ul", { class: "list" });
  const section = h("section", {}, h("h2", { class: "label" }, "Conversations"), box, list);

  function item({ id, title, started, turns, report }) {
    const onclick = action(async () => {
      if (!confirm(`Delete the conversation “${title}”?`)) return;
      await api(`/api/chats/${id}`, { method: "DELETE" });
      await load();
    });
    const facts = [when(started), count(turns, "turn"), report && "on a report"];
    return h(
      "li",
      {},
      h(
        "div",
        { class: "grow" },
        h("a", { href: `/chat/${id}` }, title),
        h("p", { class: "soft small" }, facts.filter(Boolean).join(" · ")),
      ),
      h("button", { class: "quiet", onclick }, "Delete"),
    );
  }

  async function load() {
    const chats = await api("/api/chats", { signal });
    refill(list, chats.map(item));
    section.hidden = !chats.length;
  }

  await load();
  return section;
}
