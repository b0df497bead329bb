// The engine's errors name the flags and commands of the shell. In a browser, these stand for them.

/** The fields of the question's form, by their flag. */
export const FIELDS = {
  "--rounds": ["rounds", "Refinement rounds"],
  "--since": ["since", "Pages since"],
  "--site": ["sites", "Only these sites"],
  "--exclude-site": ["exclude_sites", "Never these sites"],
  "--engine": ["engines", "Only these engines"],
  "--category": ["categories", "Search in"],
};

const HERE = {
  ...Object.fromEntries(Object.entries(FIELDS).map(([flag, [, label]]) => [flag, `“${label}”`])),
  "--file": "“Add files”",
  "--data-dir": "“Add files”",
  "--library": "“Library”",
  "--web": "“Web”",
  "--no-web": "the web switched off",
  "--password or FILE_PASSWORD": "the server's FILE_PASSWORD, or add an unlocked copy",
  "--out or RESEARCH_HOME": "the server's RESEARCH_HOME",
  "--search duckduckgo": "the server's RESEARCH_SEARCH=duckduckgo",
  "`research ingest PATH`": "“Add files” on the Library page",
  "`research ingest`": "“Index again” on the Library page",
  "`research library reindex`": "“Index again” on the Library page",
  "`research library list`": "The Library page",
  "`research chat --list`": "The Chat page",
  "`research runs`": "The History page",
  "Run `research doctor`": "The Ask page shows the state of each service",
};

const SHELL = new RegExp(`(?<![\\w-])(?:${Object.keys(HERE).join("|")})(?![\\w-])`, "g");
const UPLOAD_FOLDER = /(?<!\S)\S*[/\\](?:uploads|library-files)[/\\][0-9a-f]{16}[/\\]/g;

export function advice(message) {
  return message
    .replace(SHELL, (words) => HERE[words])
    .replace(/`research resume[^`]*`/g, "“Resume”")
    .replace("repeat the flag for more", "separate several by commas")
    .replace(UPLOAD_FOLDER, "");
}
