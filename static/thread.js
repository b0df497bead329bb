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
  const about = h("p", { class: "soft small about" });
  const input = messageBox("Message", placeholder, focus);
  const files = attachments(offered, draft, signal);
  const submit = h("button", { class: "primary" }, "Send");
  const form = h(
    "form",
    { class: "composer", onsubmit: action(send) },
    input,
    h("div", { class: "row" }, controls, files.button, submit),
    files.list,
  );
  let following = null;

  async function look() {
    const after = turns.length;
    return { ...(await api(`/api/chats/${chat.id}`, { query: { after }, signal })), after };
  }

  function take({ after = 0, ...state }) {
    chat = state;
    for (const turn of state.turns.slice(turns.length - after)) {
      list.append(turnItem(turn, turns.push(turn) - 1, offered.web !== false));
    }
    about.textContent = state.sources.length ? `Sources: ${state.sources.join(", ")}` : "";
    return Boolean(state.pending);
  }

  async function send() {
    if (following) throw new Error("The last message is still being answered. Wait for it or stop it.");
    const uploads = await files.arrived();
    const message = input.value;
    take(chat ? await look() : await begin()); // another tab may have gone on
    const after = turns.length;
    await api(`/api/chats/${chat.id}/messages`, { body: { message, uploads, wait: false } }).then(
      () => files.transfers.remove(files.transfers.items.filter(({ id }) => uploads.includes(id))),
      (error) => {
        if (error.status !== 0) throw error; // with no reply it may have arrived, and following it will tell
      },
    );
    draft.save({ sent: { message, after } });
    enter(input, input.value.startsWith(message) ? input.value.slice(message.length) : input.value);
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

  /** A message that got no turn goes back into the box, with the reason. */
  function settle() {
    const { sent } = draft.values;
    draft.save({ sent: null });
    const unanswered = sent && turns.length <= sent.after;
    if (unanswered) enter(input, [sent.message, input.value].filter(Boolean).join("\n"));
    box.textContent = advice(chat?.unanswered?.error ?? (unanswered ? NOT_ANSWERED : ""));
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
  return { element: h("div", { class: "thread" }, list, working, box, form, about), turns };
}
