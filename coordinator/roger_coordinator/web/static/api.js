// Requests to the coordinator. Each carries the half of the sign-in that is not in the cookie.

import { remember } from "./state.js";

const STORED = `roger-key ${location.pathname}`;
const ANSWER_MS = 30_000;
const SILENCE_MS = 45_000; // three pings

export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} path @param {RequestInit} options */
async function request(path, options) {
  const type = options.body instanceof Blob ? "application/octet-stream" : "application/json";
  const headers = { "Roger-Board-Key": localStorage.getItem(STORED) ?? "", "Content-Type": type };
  const answer = await fetch(`api/${path}`, { ...options, headers }).catch(() => null);
  if (answer?.ok) return answer;
  const error = (await answer?.json().catch(() => null))?.error;
  throw new Refusal(error?.code ?? "unavailable", error?.message ?? "The coordinator did not answer. Try again.");
}

/** `workspace` is where bare aliases and paths are looked up. @param {string} name @param {object} params @param {string} [workspace] */
export async function call(name, params, workspace) {
  const path = workspace ? `${name}?${new URLSearchParams({ workspace })}` : name;
  const options = { method: "POST", body: JSON.stringify(params), signal: AbortSignal.timeout(ANSWER_MS) };
  const answer = await (await request(path, options)).json();
  remember(answer.former);
  return answer;
}

/** @param {File} file @param {AbortSignal} signal @returns {Promise<{ size: number, sha256: string }>} */
export async function upload(file, signal) {
  return (await request("attachments", { method: "PUT", body: file, signal })).json();
}

/** @param {string} id @param {string} name */
export async function download(id, name) {
  const answer = await request(`attachments?${new URLSearchParams({ id, name })}`, {});
  return answer.blob().catch(() => Promise.reject(new Refusal("unavailable", "The download was cut off. Try again.")));
}

/** @param {string} code */
export async function signIn(code) {
  localStorage.setItem(STORED, (await call("sign-in", { code })).key);
}

export async function signOut() {
  await call("sign-out", {});
  localStorage.removeItem(STORED);
}

/**
 * Reads server-sent events until they end. EventSource could neither send the key, nor tell a refusal from an outage.
 * @param {AbortController} control @param {boolean} hidden @param {(change: Change) => void} apply
 */
export async function follow(control, hidden, apply) {
  let watchdog = setTimeout(() => control.abort(), SILENCE_MS);
  try {
    const { body } = await request(hidden ? "events?hidden" : "events", { signal: control.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    /** Those of a change that comes in several events. @type {Session[]} */
    const sessions = [];
    for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => control.abort(), SILENCE_MS);
      const lines = (unfinished + read.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.startsWith("data: "))) {
        const event = JSON.parse(line.slice(6));
        sessions.push(...(event.sessions ?? []));
        if (!event.more) apply({ ...event, sessions: sessions.splice(0) });
      }
    }
  } finally {
    clearTimeout(watchdog);
    control.abort();
  }
}
