// The Export menu. A file is fetched rather than linked, so that a failure is shown in words and not saved.

import { request } from "./api.js";
import { download, h } from "./dom.js";

const FORMATS = {
  html: "HTML, with its evidence",
  pdf: "PDF",
  docx: "Word",
  xlsx: "Excel, of its tables",
  csv: "CSV, of its tables",
  md: "Markdown",
  json: "JSON",
  bib: "BibTeX",
  ris: "RIS",
  csl: "CSL-JSON",
};

export function exportMenu(id, action, signal) {
  const summary = h("summary", { class: "button" }, "Export");
  const save = action(async ({ currentTarget: { value: format } }) => {
    close();
    summary.ariaBusy = "true";
    summary.textContent = `Making the ${FORMATS[format].split(",")[0]} file`;
    try {
      const reply = await request(`/api/runs/${id}/export`, { query: { format } });
      download(await reply.blob(), `report-${id}.${format === "csl" ? "csl.json" : format}`);
    } finally {
      summary.ariaBusy = null;
      summary.textContent = "Export";
    }
  });
  const items = Object.entries(FORMATS).map(([value, name]) =>
    h("button", { class: "quiet", value, onclick: save }, name),
  );
  const menu = h("details", { class: "menu" }, summary, h("div", {}, items));

  function close() {
    if (menu.contains(document.activeElement)) summary.focus();
    menu.open = false;
  }

  summary.addEventListener("click", (event) => summary.ariaBusy && event.preventDefault());
  addEventListener("keydown", ({ key }) => key === "Escape" && close(), { signal });
  for (const name of ["click", "focusin"])
    addEventListener(name, ({ target }) => menu.contains(target) || (menu.open = false), { signal });
  return menu;
}
