// The depth of a question, and the options that are folded away under it.

import { FIELDS } from "./advice.js";
import { field } from "./controls.js";
import { h } from "./dom.js";

const DEPTHS = {
  quick: "A short answer",
  standard: "A report with a critique",
  deep: "A longer report, written section by section",
};
const MODES = { plan_a: "The planner", agent: "The model, with tools" };
const CATEGORIES = {
  "": "Whatever suits it",
  general: "The general web",
  science: "Scholarly papers",
  news: "News",
  it: "Software",
};

export function depthChoices() {
  const last = localStorage.depth in DEPTHS ? localStorage.depth : "standard";
  const choice = ([value, title]) =>
    h(
      "label",
      { title },
      h("input", { type: "radio", name: "depth", value, checked: value === last }),
      value[0].toUpperCase() + value.slice(1),
    );
  return h("fieldset", { class: "choices", "aria-label": "Depth" }, Object.entries(DEPTHS).map(choice));
}

export function moreOptions(offered) {
  const choices = (texts, chosen) =>
    Object.entries(texts).map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const option = (flag, attributes, ...children) => {
    const [name, label] = FIELDS[flag];
    return field(label, h(children.length ? "select" : "input", { name, ...attributes }, children));
  };
  const error = h("p", { class: "problem", id: "option-error", role: "alert" });
  const element = h(
    "details",
    {},
    h("summary", { class: "small" }, "More options"),
    h(
      "div",
      { class: "fields" },
      field("Who gathers the sources", h("select", { name: "mode" }, choices(MODES, offered.mode))),
      option("--rounds", { type: "number", min: 0, max: 10, placeholder: "By depth" }),
      option("--category", {}, choices(CATEGORIES, "")),
      option("--engine", { placeholder: "arxiv, pubmed" }),
      option("--since", { placeholder: "2024-05-31, 2024 or 30d" }),
      option("--site", { placeholder: "example.org" }),
      option("--exclude-site", { placeholder: "example.com" }),
    ),
    error,
  );

  function clear() {
    error.textContent = "";
    for (const control of element.querySelectorAll("[aria-invalid]")) {
      for (const name of ["aria-invalid", "aria-describedby"]) control.removeAttribute(name);
    }
  }

  /** Unfolds the field, and says what is wrong with it. */
  function blame(control, message) {
    clear();
    element.open = true;
    error.textContent = message;
    control.ariaInvalid = "true";
    control.setAttribute("aria-describedby", error.id);
    control.focus();
    error.scrollIntoView({ block: "nearest" });
  }

  element.addEventListener("input", clear);
  element.addEventListener(
    "invalid",
    (event) => {
      event.preventDefault();
      blame(event.target, `“${event.target.labels[0].firstChild.textContent}”: ${event.target.validationMessage}`);
    },
    { capture: true },
  );
  return {
    element,
    blame,
    unfoldIfUsed: () => (element.open = [...element.querySelectorAll("input, select")].some(isSet)),
  };
}

const isSet = (control) => (control.options ? !control.selectedOptions[0].defaultSelected : control.value);

/** The form's question and options, as the API names them. */
export function entered({
  elements: { question, depth, mode, rounds, since, categories, engines, sites, exclude_sites },
}) {
  const listed = ({ value }, separator) =>
    value
      .split(separator)
      .map((part) => part.trim())
      .filter(Boolean);
  return {
    question: question.value,
    depth: depth.value,
    mode: mode.value,
    rounds: rounds.value === "" ? null : Number(rounds.value),
    since: since.value.trim() || null,
    categories: listed(categories, ","),
    engines: listed(engines, /[,;]/),
    sites: listed(sites, /[\s,;]/),
    exclude_sites: listed(exclude_sites, /[\s,;]/),
  };
}
