// Controls that several views share.

import { fill, h } from "./dom.js";

const STATUSES = { not_found: "not found", partial: "partly answered", cancelled: "stopped" };
export const RESUMABLE = ["interrupted", "cancelled", "failed"];
export const isAlive = (run) => ["running", "queued"].includes(run.status);
export const statusName = (status) => STATUSES[status] ?? status;
export const statusBadge = ({ status }) => h("span", { class: `status is-${status}` }, statusName(status));

export const field = (label, control) => h("label", {}, label, control);
export const chip = (name, text, checked) =>
  h("label", { class: "chip" }, h("input", { type: "checkbox", name, checked }), text);

/** A box in which Enter sends its form, and Shift+Enter makes a new line. */
export function messageBox(label, placeholder, autofocus = true) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!event.repeat) event.target.form.requestSubmit();
  };
  return h("textarea", {
    name: "question",
    "aria-label": label,
    placeholder,
    required: true,
    "data-focus": autofocus,
    onkeydown,
  });
}

/** Fills a list anew. The focus goes to the control with the same label, or else stays near. */
export function refill(list, items) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  const nameOf = (control) => control.ariaLabel ?? control.href;
  fill(list, items);
  if (!focused) return;
  const twin =
    nameOf(focused) && [...list.querySelectorAll("a, button, input")].find((each) => nameOf(each) === nameOf(focused));
  list.tabIndex = -1;
  (twin || list).focus({ preventScroll: true });
}
