// The feed's API, for one organization at a time. The token lasts as long as the tab.

import { $ } from "./show.js";

const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const SILENCE_MS = 20000; // several of the server's heartbeats
let signingIn = null;

export function signIn() {
  signingIn ??= new Promise((resolve) => {
    $("sign-in").onclose = () => {
      if ($("token").validity.valid) sessionStorage.token = $("token").value.trim();
      $("token").value = "";
      signingIn = null;
      resolve();
    };
    $("sign-in").showModal();
  });
  return signingIn;
}

async function send(org, path, signal, headers = {}) {
  const token = sessionStorage.token;
  const reply = await fetch(`v1/organizations/${encodeURIComponent(org)}/${path}`, {
    headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers,
    signal,
  });
  if (reply.status === 401) {
    if (token === sessionStorage.token) await signIn();
    return send(org, path, signal, headers);
  }
  if (reply.ok) return reply;
  throw Object.assign(new Error((await reply.json()).detail), { status: reply.status });
}

// `route` is operations or totals.
export async function select(route, { org, ...filters }, signal) {
  const given = Object.entries({ ...filters, timezone }).filter(([, value]) => value);
  return (await send(org, `${route}?${new URLSearchParams(given)}`, signal)).json();
}

export async function explain({ organization_id, operation_id }, signal) {
  const path = `operations/${encodeURIComponent(operation_id)}/explanation`;
  return (await send(organization_id, path, signal)).json();
}

// EventSource cannot send a token, so the stream is read here.
async function* events(org, place, signal) {
  const silence = new AbortController();
  const either = AbortSignal.any([signal, silence.signal]);
  const reply = await send(org, "changes", either, place ? { "Last-Event-ID": place } : {});
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks)
      yield Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
  }
}

// Until the signal, calls on.operation, on.removal, on.ready and on.reload for the stream's events,
// and on.away whenever it breaks off.
export async function follow(org, on, signal) {
  let place = null;
  while (!signal.aborted) {
    try {
      for await (const { event, data, id } of events(org, place, signal)) {
        on[event]?.(JSON.parse(data));
        place = id ?? place;
      }
    } catch (error) {
      if (signal.aborted || [400, 403, 404].includes(error.status)) return;
    }
    place ??= "unknown"; // which is answered with a reload
    on.away();
    await new Promise((resolve) => setTimeout(resolve, 1000 + 2000 * Math.random()));
  }
}
