import { api, problems } from "./api.js";
import { sourcePicker } from "./controls.js";
import { count, fill, h, when } from "./dom.js";
import { evidencePane } from "./evidence.js";
import { go, rename } from "./router.js";
import { evidenceOf } from "./run.js";
import { thread } from "./thread.js";

export async function chatView(signal, id) {
  const [offered, chat] = await Promise.all([api("/api/sources", { signal }), id && api(`/api/chats/${id}`, { signal })]);
  const { box, guard } = problems();
  const earlier = h("div");
  const talk = thread(chat || null, { begin, placeholder: "Ask about your sources", focus: true, offline: offered.web === false }, signal);
  const picker = !chat && sourcePicker(offered, talk.form, guard, () => {}, true);
  const choices = h("div", { class: "row" }, picker.controls);

  async function begin() {
    const begun = await api("/api/chats", { body: await picker.chosen() });
    for (const part of [choices, picker.attached, earlier]) part.remove(); // the sources are now fixed
    rename(`/chat/${begun.id}`);
    return begun;
  }

  async function listEarlier() {
    const item = (listed) => h("li", {},
      h("div", { class: "grow" }, h("a", { href: `/chat/${listed.id}` }, listed.title),
        h("p", { class: "soft small" }, [when(listed.started), count(listed.turns, "turn"), listed.report && "on a report"].filter(Boolean).join(" · "))),
      h("button", { class: "quiet", onclick: guard(async () => {
        if (!confirm(`Delete the conversation “${listed.title}”?`)) return;
        await api(`/api/chats/${listed.id}`, { method: "DELETE" });
        await listEarlier();
      }) }, "Delete"),
    );
    const chats = await api("/api/chats", { signal });
    fill(earlier, chats.length > 0 && [h("h2", { class: "label" }, "Conversations"), h("ul", { class: "list" }, chats.map(item))]);
  }

  if (picker) {
    talk.controls.prepend(choices);
    talk.form.append(picker.attached);
    await listEarlier();
  }
  const heading = h("div", { class: "row" }, h("h1", { class: "grow" }, "Chat with your sources"), h("button", { onclick: () => go("/chat") }, "New chat"));
  const root = h("div", { class: "split" }, h("div", {}, heading, talk.element, box, earlier));
  evidencePane(root, (element) => evidenceOf(element, null, talk.turns));
  return [chat?.turns?.[0]?.message ?? "Chat", root];
}
