// The script of an exported report, which carries its excerpts with it.

import { evidencePane } from "./evidence.js";

const { claims, sources, excerpts } = JSON.parse(document.querySelector("#data").textContent);
const load = async ({ source, start, end }) => excerpts[`${source}:${start}:${end}`];
evidencePane(document.querySelector("main"), ({ dataset }) => ({ claim: claims[dataset.claim], sources, load }));
