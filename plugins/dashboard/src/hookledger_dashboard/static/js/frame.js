// What surrounds every view: the tabs, the title, and the signs that someone waits or all is not well.

import { link, scope } from "./address.js";
import { fill } from "./dom.js";
import { subscribe } from "./live.js";
import { prose } from "./parts/notices.js";

const SCOPED = ["overview", "sessions", "tools"];
const $ = (selector) => document.querySelector(selector);

let title = "";
let waiting = 0;
let trouble;

export function setTitle(text) {
  title = text;
  document.title = `${waiting ? `(${waiting}) ` : ""}${title} · hookledger`;
}

export function markTab(name) {
  for (const tab of document.querySelectorAll("[data-tab]")) {
    const own = tab.dataset.tab;
    tab.href = link(own, SCOPED.includes(own) ? scope() : {});
    tab.ariaCurrent = own === name ? "page" : null;
  }
}

function showWaiting(count) {
  if (count === waiting) return;
  waiting = count;
  $("#waiting").hidden = !count;
  $("#waiting").textContent = count;
  $("link[rel=icon]").href = import.meta.resolve(count ? "../icon-waiting.svg" : "../icon.svg");
  setTitle(title);
}

function showTrouble(message) {
  if (message === trouble) return;
  trouble = message;
  $("#trouble").hidden = !message;
  fill($("#trouble"), message && prose(message));
  $("#pulse").textContent = message ? "Not live" : "Live";
  document.body.classList.toggle("is-stale", Boolean(message));
}

subscribe(({ state, error }) => {
  showTrouble(error?.message ?? null);
  if (!state) return;
  $("#demo").hidden = !state.is_demo;
  showWaiting(state.counts.waiting ?? 0);
});
