// A report's plan, to be changed before the run starts.

import { problems } from "./actions.js";
import { field } from "./controls.js";
import { h } from "./dom.js";
import { keep } from "./drafts.js";

const FORMS = ["explanation", "steps", "choice", "comparison", "changes", "survey"];

const wordsOf = (text) => String(text.toLowerCase().match(/[^\s.,;:!?"“”。？！]+/g));

/** `question` is the box with the question that the plan was made for, which may have been reworded since. */
export function planForm(draft, question, onstart, ondiscard) {
  const { plan } = draft.values;
  const { box, action } = problems();
  const lines = (name, required = false) =>
    h("textarea", { name, required, rows: plan[name].length + 1 }, plan[name].join("\n"));
  const anyway = h(
    "button",
    { hidden: true, onclick: () => draft.save({ planFor: question.value }) },
    "Use it all the same",
  );
  const onsubmit = action(() => {
    anyway.hidden = wordsOf(draft.values.planFor) === wordsOf(question.value);
    if (!anyway.hidden) {
      throw new Error(
        "This plan is for an earlier wording of the question. Use it all the same, plan again, or discard it.",
      );
    }
    const values = Object.fromEntries(new FormData(form));
    const listed = (name, separator) =>
      values[name]
        .split(separator)
        .map((line) => line.trim())
        .filter(Boolean);
    return onstart({
      ...plan,
      ...values,
      words: Number(values.words),
      sections: listed("sections", "\n"),
      searches: listed("searches", "\n"),
      compared: listed("compared", ";"),
      categories: listed("categories", ","),
    });
  });
  const form = h(
    "form",
    { class: "plan-form", "aria-label": "The plan", onsubmit },
    h("h2", {}, "The plan"),
    field("What the report answers", h("input", { name: "question", required: true, value: plan.question })),
    field("Sections, one a line, in order", lines("sections", true)),
    field("Further searches, one a line", lines("searches")),
    h(
      "div",
      { class: "fields" },
      field(
        "Kind of report",
        h(
          "select",
          { name: "form" },
          FORMS.map((name) => h("option", { selected: name === plan.form }, name)),
        ),
      ),
      field(
        "Things compared",
        h("input", { name: "compared", value: plan.compared.join("; "), placeholder: "one; another" }),
      ),
      field(
        "Search categories",
        h("input", {
          name: "categories",
          value: plan.categories.join(", "),
          placeholder: "general, science, news, it",
        }),
      ),
      field(
        "Words",
        h("input", {
          name: "words",
          type: "number",
          min: 20,
          max: 10000,
          value: plan.words || "",
          placeholder: "By depth",
        }),
      ),
      field("Reader", h("input", { name: "audience", value: plan.audience, placeholder: "Anyone" })),
    ),
    box,
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary" }, "Start with this plan"),
      anyway,
      h("button", { type: "button", class: "quiet", onclick: ondiscard }, "Discard"),
    ),
  );
  keep(form, draft, "planEdits");
  return form;
}
