// The HTTP API. A failure is an Error whose message names the cause and the cure.

import { h } from "./dom.js";

export async function request(path, { method, body, signal } = {}) {
  const options = { method: method ?? (body ? "POST" : "GET"), signal };
  if (body instanceof File) {
    options.body = new FormData();
    options.body.append("file", body);
  } else if (body) {
    options.body = JSON.stringify(body);
    options.headers = { "Content-Type": "application/json" };
  }
  const response = await fetch(path, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Start it with `research serve`.");
  });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({}));
  throw new Error(fault.error ?? `The server answered ${response.status}.`);
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json();
}

/** The nodes of a report or draft, which the server has rendered and escaped. */
export async function rendered(path, signal) {
  const page = new DOMParser().parseFromString(await (await request(path, { signal })).text(), "text/html");
  return [...page.body.childNodes];
}

/** A place for errors, and `guard`, which wraps a handler so that its error is shown there. */
export function problems() {
  const box = h("p", { class: "problem", role: "alert" });
  const guard = (work) => async (...values) => {
    box.textContent = "";
    try {
      await work(...values);
    } catch (error) {
      if (error.name !== "AbortError") box.textContent = error.message;
    }
  };
  return { box, guard };
}
