// Files on their way into the library. What went wrong comes first, and stays until it is dismissed.

import { advice } from "./advice.js";
import { api } from "./api.js";
import { count, fill, h } from "./dom.js";
import { draftOf } from "./drafts.js";
import { fileButton } from "./files.js";
import { transferList, transfersOf } from "./transfers.js";

const ORDER = ["failed", "conflict", "sending", "done"];

/** A file of a dropped folder goes by its path, since two folders may each hold one of its name. */
const byPath = (file) => (file.path ? new File([file], file.path) : file);

export function additions(offered, onarrived, signal) {
  const transfers = transfersOf(draftOf("library"), { path: "/api/library", query: { same_name: "refuse" } });
  const summary = h("div", { class: "problem", role: "alert" });
  const earlier = new Set(transfers.items.filter(({ state }) => state === "done"));
  const asked = new WeakSet();
  const choices = (item) =>
    Object.entries({ replace: "Replace", rename: "Keep both" }).map(([same_name, label]) =>
      h("button", { onclick: () => transfers.sendAgain(item, { same_name }) }, label),
    );
  const rank = ({ state, notes }) => (notes?.length ? 1.5 : ORDER.indexOf(state));

  /** A file may arrive and yet be read only in part. */
  async function askForNotes(item) {
    asked.add(item);
    const notes = await api(`/api/library/${item.id}/notes`).catch((error) => (error.status ? [] : undefined));
    if (notes?.length === 0 && earlier.has(item)) transfers.remove([item]);
    else if (notes) transfers.update(item, { notes });
  }

  function review() {
    const { items } = transfers;
    items.sort((a, b) => rank(a) - rank(b));
    for (const item of items) if (item.state === "done" && !item.notes && !asked.has(item)) askForNotes(item);
    const [failed, waiting] = ["failed", "conflict"].map((wanted) => items.filter(({ state }) => state === wanted));
    const noted = items.filter(({ notes }) => notes?.length);
    const lines = [
      failed.length && `${failed.length.toLocaleString()} of ${count(items.length, "file")} could not be added.`,
      waiting.length && `Choose what to do with ${count(waiting.length, "file")} whose name is taken.`,
      noted.length && `${count(noted.length, "file")} may have been read only in part:`,
      ...noted.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${advice(note)}`)),
    ].filter(Boolean);
    if (lines.join("") === summary.textContent) return; // or it would be read out at every arrival
    fill(
      summary,
      lines.map((line) => h("p", {}, line)),
    );
  }

  transfers.remove(transfers.items.filter(({ notes }) => notes?.length === 0));
  transfers.addEventListener("arrived", onarrived, { signal });
  transfers.addEventListener("change", review, { signal }); // before the list, which draws them in this order
  review();
  const add = (found) =>
    transfers.add(
      found.then((files) => files.map(byPath)),
      { megabytes: offered.upload_limit_mb },
    );
  const list = transferList(
    transfers,
    { verb: "Dismiss", remove: (items) => transfers.remove(items), choices },
    signal,
  );
  return { button: fileButton(add, signal), list: [summary, list] };
}
