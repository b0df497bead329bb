// "What changed?" An upload never changes, so a report that was made from some first asks for their new versions.

import { problems } from "./actions.js";
import { api } from "./api.js";
import { field } from "./controls.js";
import { h } from "./dom.js";
import { go } from "./router.js";

export function askAgain({ id, uploads }, toolbarAction, signal) {
  const { box, action } = problems();
  const inputs = uploads.map(() => h("input", { type: "file" }));

  async function start(versions) {
    const next = await api(`/api/runs/${id}/again`, { body: { versions } });
    if (!signal.aborted) await go(`/runs/${next.id}`);
  }

  async function compare() {
    const versions = {};
    for (const [at, { files }] of inputs.entries()) {
      if (!files.length) continue;
      versions[uploads[at].id] = (await api("/api/uploads", { query: { read: true }, body: files[0] })).id;
    }
    await start(versions);
  }

  const form = h(
    "form",
    { class: "plan-form", "aria-label": "New versions", hidden: true, onsubmit: action(compare) },
    h("h2", {}, "Add the new version"),
    h("p", { class: "soft small" }, "What rests on an upload can be checked only against a new version of it."),
    uploads.map(({ name }, at) => field(`New version of ${name}`, inputs[at])),
    box,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Compare")),
  );

  function unfold() {
    form.hidden = !form.hidden;
    if (!form.hidden) inputs[0].focus();
  }

  const title = "Ask this again, and see what is new, changed or no longer backed";
  const onclick = uploads.length ? unfold : toolbarAction(() => start({}));
  return { button: h("button", { title, onclick }, "What changed?"), form: uploads.length > 0 && form };
}
