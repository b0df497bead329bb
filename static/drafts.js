// What a person has typed, ticked or attached. It lasts through navigation and reloads, until the tab is closed.

const drafts = new Map();

class Draft {
  constructor(key) {
    this.key = key;
    this.values = JSON.parse(sessionStorage.getItem(key) ?? "{}");
    drafts.set(key, this);
  }

  save(changes = {}) {
    Object.assign(this.values, changes);
    if (drafts.get(this.key) === this) sessionStorage.setItem(this.key, JSON.stringify(this.values));
  }

  /** For a thing that has just been given its id. */
  moveTo(name) {
    this.discard();
    drafts.set((this.key = `draft:${name}`), this);
    this.save();
  }

  discard() {
    sessionStorage.removeItem(this.key);
    drafts.delete(this.key);
  }
}

export const draftOf = (name) => drafts.get(`draft:${name}`) ?? new Draft(`draft:${name}`);

/** Puts the kept values back into a form's named controls, and keeps each change from now on. */
export function keep(form, draft, part = "fields") {
  const kept = draft.values[part] ?? {};
  for (const control of form.elements) {
    if (!(control.name in kept) || control.disabled) continue;
    const value = kept[control.name];
    if (control.type === "checkbox") control.checked = value;
    else if (control.type === "radio") control.checked = control.value === value;
    else if (!control.options || [...control.options].some((option) => option.value === value)) control.value = value;
  }
  form.addEventListener("input", ({ target: { name, type, checked, value } }) => {
    if (name) draft.save({ [part]: { ...draft.values[part], [name]: type === "checkbox" ? checked : value } });
  });
}

/** Changes a control as its user would, so that the change is kept. */
export function enter(control, value) {
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}
