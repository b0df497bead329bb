// The HTTP API.

import { advice } from "./advice.js";

/** Its message names the cause and what to do. Its status is 0 if no answer came. */
class Fault extends Error {
  constructor(status, message, field) {
    super(advice(message));
    this.status = status;
    this.field = field;
  }
}

export async function request(path, { method, query, body, signal } = {}) {
  const options = { method: method ?? (body ? "POST" : "GET"), signal };
  if (body instanceof File) {
    options.body = new FormData();
    options.body.append("file", body);
  } else if (body) {
    options.body = JSON.stringify(body);
    options.headers = { "Content-Type": "application/json" };
  }
  const response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, options).catch(lost);
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // to the sign-in page; what was typed is kept
  const { error, field } = await response.json().catch(() => ({}));
  // Without words of ours, it is a proxy that speaks for a server that is away.
  if (!error && [502, 503, 504].includes(response.status)) lost({});
  throw new Fault(response.status, error ?? `The server answered ${response.status}. Try again.`, field);
}

function lost(error) {
  if (error.name === "AbortError") throw error;
  throw new Fault(0, "The server does not answer. Check your connection and that it is running, then try again.");
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json().catch(lost);
}

/** The server-sent events of one reply. An `EventSource` cannot POST, and reconnects when a stream ends. */
export async function* events(path, options) {
  const reader = (await request(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read().catch(lost)).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/** The nodes of a report or draft, which the server has rendered and escaped. */
export async function rendered(path, signal) {
  const text = await (await request(path, { signal })).text().catch(lost);
  return [...new DOMParser().parseFromString(text, "text/html").body.childNodes];
}

/** Like `api`, but only the latest call settles, so a slow reply cannot replace a newer one. */
export function latestOnly(signal) {
  let last = new AbortController();
  return (path, options) => {
    last.abort();
    last = new AbortController();
    return api(path, { ...options, signal: AbortSignal.any([signal, last.signal]) });
  };
}

/** Asks until `take` returns false. A lost connection goes to `onlost`, and does not end it. */
export async function poll(ask, take, { signal, every, onlost = () => {} }) {
  for (let more = true; more;) {
    await new Promise((wake) => setTimeout(wake, every));
    signal.throwIfAborted();
    try {
      more = take(await ask());
    } catch (error) {
      if (error.status !== 0) throw error;
      onlost();
    }
  }
}
