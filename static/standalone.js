// The script of an exported report, which carries its excerpts with it.

import { changeEvidence } from "./changes.js";
import { evidencePane } from "./evidence.js";

const { claims, sources, excerpts, changes } = JSON.parse(document.querySelector("#data").textContent);
const load = async ({ source, start, end }) => excerpts[`${source}:${start}:${end}`];
evidencePane(document.querySelector("main"), ({ dataset }) =>
  dataset.change ? changeEvidence(changes[dataset.change]) : { claim: claims[dataset.claim], sources, load },
);
