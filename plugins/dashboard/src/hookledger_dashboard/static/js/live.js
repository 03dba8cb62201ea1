// Following the ledger. It polls, since a stream for each tab would use up the browser's six
// connections to one server.

import { ask } from "./api.js";

const PAUSE_MS = { visible: 350, hidden: 2000, failed: 1000 };

const listeners = new Set();
let latest = null;
let skewMs = 0;

/** The server's time, which is the one that the ledger's instants are on. */
export const now = () => Date.now() + skewMs;

/** Calls `listener({state, error})` after each poll, until `signal` is aborted. */
export function subscribe(listener, signal = undefined) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  if (latest) listener(latest);
}

export async function follow() {
  try {
    const state = await ask("now");
    skewMs = state.now_ms - Date.now();
    latest = { state };
  } catch (error) {
    latest = { error };
  }
  setTimeout(follow, PAUSE_MS[latest.error ? "failed" : document.visibilityState]);
  for (const listener of [...listeners]) listener(latest);
}
