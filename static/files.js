// Choosing and dropping files.

import { h } from "./dom.js";

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

/** In a view that takes no files, a dropped one would take the place of the page. */
function refuse(event) {
  if (!carriesFiles(event) || event.defaultPrevented) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "none";
}
for (const name of ["dragover", "drop"]) addEventListener(name, refuse);

/**
 * A button that opens the file chooser. Files and folders that are dropped anywhere in the view go the same way.
 * `onfiles` gets a promise of them at once, since a folder takes a while to list.
 */
export function fileButton(onfiles, signal) {
  const onchange = ({ target }) => {
    onfiles(Promise.resolve([...target.files]));
    target.value = "";
  };
  const ondrag = (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") onfiles(dropped(event.dataTransfer));
  };
  for (const name of ["dragover", "dragleave", "drop"]) document.addEventListener(name, ondrag, { signal });
  return h(
    "label",
    { class: "button", title: "Or drop files and folders here" },
    "Add files",
    h("input", { type: "file", multiple: true, class: "unseen", onchange }),
  );
}

/** Files, and a `{ name, error }` for each thing that gave none. */
async function dropped({ items }) {
  const found = [...items]
    .filter(({ kind }) => kind === "file")
    .map(async (item) => {
      const entry = item.webkitGetAsEntry();
      if (!entry?.isDirectory) return item.getAsFile();
      const files = await filesIn(entry);
      return files.length ? files : { name: entry.name, error: "This folder holds no files." };
    });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry) {
  try {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [Object.assign(file, { path: entry.fullPath.slice(1) })]; // two folders may each hold one of its name
    }
    const reader = entry.createReader();
    const batch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    const inner = [];
    for (let entries; (entries = await batch()).length;) inner.push(...entries);
    const shown = inner.filter(({ name }) => !/^(\.|~\$)/.test(name)).sort((a, b) => a.name.localeCompare(b.name));
    return (await Promise.all(shown.map(filesIn))).flat();
  } catch {
    return [{ name: entry.name, error: "The browser may not read it. Check its permissions." }];
  }
}
