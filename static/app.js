import { askView } from "./ask.js";
import { chatView } from "./chat.js";
import { documentView } from "./document.js";
import { historyView } from "./history.js";
import { libraryView } from "./library.js";
import { monitorView } from "./monitor.js";
import { start } from "./router.js";
import { runView } from "./run.js";
import { verifyView } from "./verify.js";

document.querySelector("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = dark ? "light" : "dark";
});

start([
  [/^\/runs\/([\w-]+)$/, runView],
  [/^\/chat(?:\/([\w-]+))?$/, chatView],
  [/^\/history$/, historyView],
  [/^\/library$/, libraryView],
  [/^\/library\/(\d+)$/, documentView],
  [/^\/monitor$/, monitorView],
  [/^\/verify$/, verifyView],
  [/^/, askView],
]);
