// Shows the view that the address names, and keeps it up to date.
//
// A view is `{tab, title, open(signal, reload)}`, and `open` gives `{head, follow, load, draw}`.
// `head` stays in place, and `follow(params)` brings it in line with the address.
// `load(params, signal)` fetches, and `draw(data, params)` gives what goes below the head.

import { current } from "./address.js";
import { Unreachable } from "./api.js";
import { clamp, fill, h } from "./dom.js";
import { markTab, setTitle } from "./frame.js";
import { listenForKeys } from "./keys.js";
import { follow, subscribe } from "./live.js";
import { failure, loading } from "./parts/notices.js";
import calls from "./views/calls.js";
import health from "./views/health.js";
import now from "./views/now.js";
import overview from "./views/overview.js";
import session from "./views/session.js";
import sessions from "./views/sessions.js";
import tools from "./views/tools.js";

const VIEWS = new Map(Object.entries({ now, overview, sessions, session, tools, calls, health }));
const [LEAST_REST_MS, MOST_REST_MS] = [300, 5000];
// A view rests this many times as long as it took to load, so a dear one costs little left open.
const REST_FACTOR = 5;

const main = document.querySelector("main");
let shown = null;
let edition = null;

function enter(name, identity) {
  shown?.life.abort();
  shown?.request.abort();
  const view = VIEWS.get(name) ?? now;
  const life = new AbortController();
  const body = h(".body", loading(life.signal));
  shown = { identity, life, body, tab: view.tab, ...view.open(life.signal, load) };
  setTitle(view.title);
  main.className = `view-${view.title.toLowerCase()}`;
  fill(main, shown.head, body);
  main.scrollTo(0, 0);
  main.focus();
}

async function load() {
  const view = shown;
  const { params } = current();
  const began = performance.now();
  view.request?.abort();
  const { signal } = (view.request = new AbortController());
  Object.assign(view, { edition, restUntil: Infinity });
  try {
    const data = await view.load(params, signal);
    signal.throwIfAborted();
    const drawn = JSON.stringify([data, params]);
    if (drawn !== view.drawn) fill(view.body, view.draw(data, params));
    view.drawn = drawn;
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Unreachable) view.edition = null;
    else {
      view.drawn = null;
      fill(view.body, failure(error.message));
    }
  }
  const rest = clamp(REST_FACTOR * (performance.now() - began), LEAST_REST_MS, MOST_REST_MS);
  view.restUntil = performance.now() + rest;
  main.ariaBusy = "false";
}

function route() {
  const { view, params } = current();
  const identity = `${view} ${params.id}`;
  if (identity !== shown?.identity) enter(view, identity);
  markTab(shown.tab);
  shown.follow?.(params);
  main.ariaBusy = "true";
  load();
}

subscribe(({ state }) => {
  if (!state) return;
  edition = state.edition;
  if (edition !== shown.edition && !document.hidden && performance.now() > shown.restUntil) load();
});
addEventListener("hashchange", route);
listenForKeys();
route();
follow();
