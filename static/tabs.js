import { fill, h } from "./dom.js";
import { inAddress, putInAddress } from "./router.js";

/** `builders` has a function for each tab's name. A panel is built when it is first chosen. */
export function tabs(builders) {
  const entries = Object.entries(builders).map(([name, build]) => {
    const key = name.toLowerCase();
    const tab = h(
      "button",
      { role: "tab", id: `tab-${key}`, "aria-controls": `panel-${key}`, onclick: () => choose(entry) },
      name,
    );
    const entry = {
      key,
      tab,
      build,
      panel: h("div", { role: "tabpanel", id: `panel-${key}`, "aria-labelledby": tab.id }),
    };
    return entry;
  });

  async function choose(chosen) {
    for (const { tab, panel } of entries) {
      tab.ariaSelected = String(tab === chosen.tab);
      tab.tabIndex = tab === chosen.tab ? 0 : -1;
      panel.hidden = tab !== chosen.tab;
    }
    putInAddress({ tab: chosen !== entries[0] && chosen.key });
    await built(chosen);
  }

  async function built(entry) {
    if (entry.begun) return;
    entry.begun = true;
    fill(entry.panel, h("p", { class: "row soft" }, h("span", { class: "spinner" }), "Loading"));
    try {
      fill(entry.panel, await entry.build());
    } catch (error) {
      entry.begun = false;
      fill(
        entry.panel,
        h("p", { class: "problem", role: "alert" }, error.message),
        h("button", { onclick: () => built(entry) }, "Try again"),
      );
    }
  }

  function onkeydown({ key, target }) {
    const at = entries.findIndex(({ tab }) => tab === target);
    const next = { ArrowRight: (at + 1) % entries.length, ArrowLeft: at - 1, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    entries.at(next).tab.focus();
    choose(entries.at(next));
  }

  built(entries.find(({ key }) => key === "report")); // it is what gets printed, whichever tab is open
  choose(entries.find(({ key }) => key === inAddress("tab")) ?? entries[0]);
  return [
    h(
      "div",
      { class: "tabs", role: "tablist", onkeydown },
      entries.map(({ tab }) => tab),
    ),
    entries.map(({ panel }) => panel),
  ];
}
