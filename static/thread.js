// A conversation's turns and its message box. It stands in the chat view, and under each report.

import { problems } from "./actions.js";
import { advice } from "./advice.js";
import { api, poll } from "./api.js";
import { messageBox } from "./controls.js";
import { fill, h } from "./dom.js";
import { enter, keep } from "./drafts.js";
import { nowBar } from "./live.js";
import { attachments } from "./sources.js";
import { turnItem } from "./turn.js";

const POLL_MS = 400;
const NOT_ANSWERED = "The message was not answered: the server did not get it, or was restarted. Send it again.";

/** What the evidence pane needs for a sentence, which is of a report or of one of these turns. */
export function evidenceOf(element, report, turns) {
  const result = turns[element.closest("[data-turn]")?.dataset.turn] ?? report;
  async function load({ source, start, end, page }) {
    const whole = `/api/runs/${result.run ?? result.id}/sources/${source}`;
    return { ...(await api(`${whole}/excerpt`, { query: { start, end, ...(page && { page }) } })), whole };
  }
  return { claim: result.claims[element.dataset.claim], sources: result.sources, load };
}

/**
 * `chat` is a conversation's state, or null; then `begin()` gives one for the first message.
 * The server's state decides what is shown. The draft holds a message as `sent` until its turn is seen.
 */
export function thread(chat, { offered, draft, begin, placeholder, controls, focus = false }, signal) {
  const { box, action, attempt } = problems();
  const turns = [];
  const list = h("div", { role: "log", "aria-label": "Conversation" });
  const working = h("div");
  const about = h("div", { class: "row soft small about" });
  const held = h("div", { class: "unanswered row" });
  const input = messageBox("Message", placeholder, focus);
  const files = attachments(offered, draft, signal);
  const submit = h("button", { class: "primary" }, "Send");
  const form = h(
    "form",
    { class: "composer", onsubmit: action(() => send()) },
    input,
    h("div", { class: "row" }, controls, files.button, submit),
    files.list,
  );
  let following = null;
  let listed = null; // the sources as shown, which are left alone while they stay, so that they keep the focus

  async function look(until = signal) {
    const after = turns.length;
    return { ...(await api(`/api/chats/${chat.id}`, { query: { after }, signal: until })), after };
  }

  function take({ after = 0, ...state }) {
    chat = state;
    for (const turn of state.turns.slice(turns.length - after)) {
      list.append(turnItem(turn, turns.push(turn) - 1, offered.web !== false));
    }
    if (listed !== (listed = JSON.stringify([state.sources, state.files]))) showSources(state);
    return Boolean(state.pending);
  }

  /** The files come first among `sources`. */
  function showSources({ sources, files }) {
    const file = ({ id, name }) => {
      const onclick = action(async () => {
        await api(`/api/chats/${chat.id}/files/${id}`, { method: "DELETE" });
        take(await look());
        input.focus();
      });
      const label = `Remove ${name} from the conversation`;
      return h("span", { class: "chip" }, name, h("button", { class: "quiet", "aria-label": label, onclick }, "✕"));
    };
    fill(about, sources.length > 0 && ["Sources: ", files.map(file), sources.slice(files.length).join(", ")]);
  }

  /** What is in the box, or else a message that went unanswered. It is sent even if its sender leaves meanwhile. */
  async function send(again) {
    if (following) throw new Error("The last message is still being answered. Wait for it or stop it.");
    const uploads = await files.arrived();
    const message = again ?? input.value;
    take(chat ? await look(null) : await begin()); // another tab may have gone on
    const after = turns.length;
    await api(`/api/chats/${chat.id}/messages`, { body: { message, uploads, wait: false } }).then(
      () => files.transfers.remove(files.transfers.items.filter(({ id }) => uploads.includes(id))),
      (error) => {
        if (error.status !== 0) throw error; // with no reply it may have arrived, and following it will tell
      },
    );
    draft.save({ sent: { message, after }, returned: null });
    if (!again && input.value.startsWith(message)) enter(input, input.value.slice(message.length));
    follow({ message, since: Date.now() });
  }

  /** Shows the steps of the turn in hand, which may have begun before a reload or in another tab. */
  function follow({ message, since }) {
    const now = nowBar(
      new Date(since),
      signal,
      action(async () => {
        await api(`/api/chats/${chat.id}/cancel`, { method: "POST" });
        await following;
      }),
    );
    const onstate = (state) => take(state) && (now.say(advice(state.pending.step)), true);
    submit.disabled = true;
    fill(held);
    fill(working, h("p", { class: "said" }, message), now.element);
    form.scrollIntoView({ block: "nearest" });
    following = attempt(async () => {
      try {
        await poll(look, onstate, {
          signal,
          every: POLL_MS,
          onlost: () => now.say("The connection is lost. Trying again…"),
        });
      } finally {
        if (working.contains(document.activeElement)) input.focus();
        fill(working);
        following = null;
        submit.disabled = false;
        if (!signal.aborted) settle();
      }
    });
  }

  /** A message that got no turn comes back with the reason: into the box, or above it if the next is being typed. */
  function settle() {
    const { sent } = draft.values;
    const message = sent && turns.length <= sent.after ? sent.message : chat?.unanswered?.message;
    const isOnlyOurs = message && message !== chat?.unanswered?.message;
    draft.save({ sent: isOnlyOurs ? sent : null });
    if (message && draft.values.returned !== message && !input.value.trim()) {
      draft.save({ returned: message });
      enter(input, message);
    }
    const again = h("button", { class: "small", onclick: action(() => send(message)) }, "Send it again");
    fill(held, message && draft.values.returned !== message && [h("p", { class: "said" }, message), again]);
    box.textContent = isOnlyOurs ? NOT_ANSWERED : advice(chat?.unanswered?.error ?? "");
  }

  function takeUp(state) {
    if (following) return;
    if (take(state)) follow(state.pending);
    else if (draft.values.sent || state.unanswered) settle();
  }

  keep(form, draft);
  if (chat) takeUp(chat);
  else settle();
  addEventListener("focus", () => chat && look().then(takeUp, () => {}), { signal });
  return { element: h("div", { class: "thread" }, list, working, held, box, form, about), turns };
}
