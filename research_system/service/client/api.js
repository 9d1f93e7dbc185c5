// Calls to the service, with the user's key if there is one.

import { options } from "./page.js";

const KEY = "research-key";

export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  // Whether the same request may work in a moment, as after a restart.
  get isPassing() {
    return !this.status || this.status >= 500;
  }
}

export const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepKey(key, forGood) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  if (key) (forGood ? localStorage : sessionStorage).setItem(KEY, key);
}

async function send(path, { body, headers = {}, signal } = {}) {
  if (storedKey()) headers.Authorization = `Bearer ${storedKey()}`;
  if (body) headers["Content-Type"] = "application/json";
  const request = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };
  const response = await fetch(`v1/${path}`, request).catch((error) => {
    throw signal?.aborted ? error : new Problem(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Problem(response.status, said.detail ?? `The server answered ${response.status}.`);
}

export const call = async (path, request) => (await send(path, request)).json();

// Each request keeps its key until it is accepted, so that sending it again cannot pay twice.
const attempts = new Map();

export async function start(asked) {
  const ask = { ...asked, max_usd: options.max_usd[asked.effort] };
  const same = JSON.stringify(ask);
  if (!attempts.has(same)) attempts.set(same, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const headers = { "Idempotency-Key": attempts.get(same) };
  const { task_id } = await call(ask.files ? "research/with-files" : "research", { body: ask, headers });
  attempts.clear();
  location.hash = `#/tasks/${task_id}`;
}

// A task's events after the one numbered `after`. EventSource could not send the key.
export async function* events(taskId, after, signal) {
  const response = await send(`research/${taskId}/events`, { headers: { "Last-Event-ID": after }, signal });
  if (response.status === 204) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const blocks = (rest + part.value).split(/\r?\n\r?\n/);
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split(/\r?\n/).map((line) => line.split(/: (.*)/s, 2)));
      if (fields.event) yield { id: Number(fields.id), name: fields.event, data: JSON.parse(fields.data) };
    }
  }
}
