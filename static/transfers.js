// Files on their way to the server, one at a time. Each has its own outcome, which outlasts the view.

import { api } from "./api.js";
import { count, fill, h, throttled } from "./dom.js";

const all = new WeakMap();

/** An item is `{ name, state, id, error }`; its state is `sending`, `done`, `failed` or `conflict`. */
class Transfers extends EventTarget {
  #draft;
  #files = new Map(); // for the items that may be sent, or sent again
  #queue = Promise.resolve();

  constructor(draft, route) {
    super();
    this.#draft = draft;
    this.route = route;
    this.items = draft.values.files ?? [];
    const error = "The page was reloaded before it arrived. Add it again.";
    for (const item of this.items)
      if (!["done", "failed"].includes(item.state)) Object.assign(item, { state: "failed", error });
  }

  /** `found` is a promise of files. A browser shows a refusal in mid-upload as a lost connection, so limits go first. */
  add(found, { megabytes, most = Infinity }) {
    this.#then(async () => {
      const files = await found;
      const names = new Set(files.map(({ name }) => name));
      this.items = this.items.filter(({ name, state }) => state !== "failed" || !names.has(name));
      let room = most - this.items.filter(({ state }) => state !== "failed").length;
      for (const file of files) {
        const error =
          file.error ??
          (file.size > megabytes * 1e6 ? `It is larger than the limit of ${megabytes} MB. Split it.` : null) ??
          (room-- > 0 ? null : `A question takes at most ${most} files. Put more in the library.`);
        const item = { name: file.name, state: error ? "failed" : "sending", error };
        this.items.push(item);
        if (error) continue;
        this.#files.set(item, { file, stop: new AbortController() });
        this.#then(() => this.#send(item));
      }
      this.#changed();
    }, true);
  }

  sendAgain(item, query) {
    this.update(item, { state: "sending", error: null });
    this.#then(() => this.#send(item, query));
  }

  update(item, changes) {
    Object.assign(item, changes);
    this.#changed();
  }

  remove(items) {
    const going = new Set(items);
    for (const item of going) {
      this.#files.get(item)?.stop.abort();
      this.#files.delete(item);
    }
    this.items = this.items.filter((item) => !going.has(item));
    this.#changed();
  }

  /** Once nothing is on its way, not even what was added meanwhile. */
  async settled() {
    for (let last; last !== this.#queue;) await (last = this.#queue);
  }

  #then(work, atOnce = false) {
    this.#queue = atOnce ? Promise.all([this.#queue, work()]) : this.#queue.then(work);
  }

  async #send(item, query) {
    if (!this.#files.has(item)) return;
    const { file, stop } = this.#files.get(item);
    try {
      const { id } = await api(this.route.path, { query: query ?? this.route.query, body: file, signal: stop.signal });
      this.update(item, { id, state: "done" });
      this.dispatchEvent(new Event("arrived"));
    } catch (error) {
      this.update(item, { state: error.status === 409 ? "conflict" : "failed", error: error.message });
    }
  }

  // A folder may hold thousands.
  #changed = throttled(() => {
    this.#draft.save({ files: this.items });
    this.dispatchEvent(new Event("change"));
  }, 100);
}

/** `route` is the `{ path, query }` that each file is posted to. */
export function transfersOf(draft, route) {
  if (!all.has(draft)) all.set(draft, new Transfers(draft, route));
  return all.get(draft);
}

/** `remove(items)` takes some off the list, under the name `verb`; `choices(item)` gives the buttons for a conflict. */
export function transferList(transfers, { verb, remove, choices }, signal) {
  const list = h("div", { class: "row transfers", "aria-live": "polite", tabindex: -1 });
  const drawn = new WeakMap(); // so that a row which has not changed keeps the focus
  const signs = { sending: "Sending and reading ", done: "Arrived: ", failed: "Failed: " };

  function row(item) {
    if (drawn.get(item)?.dataset.state !== item.state) {
      drawn.set(
        item,
        h(
          "span",
          { class: "file", "data-state": item.state, "aria-busy": item.state === "sending" && "true" },
          h(
            "span",
            { class: "grow" },
            h("span", { class: "unseen" }, signs[item.state]),
            item.error?.includes(item.name) ? item.error : [item.name, item.error && `: ${item.error}`],
          ),
          item.state === "conflict" && choices(item),
          h(
            "button",
            { type: "button", class: "quiet", "aria-label": `${verb} ${item.name}`, onclick: () => remove([item]) },
            "✕",
          ),
        ),
      );
    }
    return drawn.get(item);
  }

  function draw() {
    const focused = list.contains(document.activeElement) && document.activeElement;
    const failed = transfers.items.filter(({ state }) => state === "failed");
    fill(
      list,
      transfers.items.map(row),
      failed.length > 1 &&
        h(
          "button",
          { type: "button", class: "quiet", onclick: () => remove(failed) },
          `${verb} the ${count(failed.length, "failed file")}`,
        ),
    );
    if (focused) (focused.isConnected ? focused : list).focus();
  }

  transfers.addEventListener("change", draw, { signal });
  draw();
  return list;
}
