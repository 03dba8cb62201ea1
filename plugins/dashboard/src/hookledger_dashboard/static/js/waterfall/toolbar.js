// The controls above the waterfall, and the key below it.

import { h } from "../dom.js";
import { plural, whole } from "../format.js";
import { EVIDENCE } from "./evidence.js";
import { sample } from "./pane.js";
import { ONLY } from "./spans.js";

const KINDS = { model: "Model", tool: "Tool", wait: "Wait", agent: "Subagent" };

export function toolbar(actions) {
  const button = (text, title, onclick) =>
    h("button", { title, onclick, "aria-label": text.length === 1 && title }, text);
  const search = h("input", {
    type: "search",
    placeholder: "Find a span",
    "aria-label": "Find a span",
    oninput: () => actions.filter({ search: search.value }),
    onkeydown: ({ key }) => key === "Enter" && actions.enterRows(),
  });
  const only = h(
    "select",
    { "aria-label": "Which spans", onchange: () => actions.filter({ only: only.value }) },
    Object.entries(ONLY).map(([value, { name }]) => h("option", { value }, name)),
  );
  const fold = button("Fold turns", null, actions.foldTurns);
  const idle = button(
    "Skip idle",
    "Cut the time between turns out of the axis",
    actions.toggleIdle,
  );
  const rows = button(
    "Fit rows",
    "Keep the axis fitted to the rows in sight",
    actions.toggleFitRows,
  );
  const zoom = [
    button("−", "Zoom out (S)", actions.zoomOut),
    button("+", "Zoom in (W)", actions.zoomIn),
    button("All", "Show the whole session (0)", actions.showAll),
  ];
  return {
    element: h(".toolbar", search, only, fold, h("span.gap"), idle, rows, h("span.joined", zoom)),
    show(state) {
      if (search !== document.activeElement) search.value = state.search;
      only.value = state.only;
      only.classList.toggle("is-set", Boolean(state.only));
      fold.ariaPressed = state.isFolded;
      idle.hidden = !state.hasIdle;
      idle.ariaPressed = !state.keepsIdle;
      rows.ariaPressed = state.followsRows;
    },
  };
}

export const tally = (matches, all) =>
  matches < all ? `${whole(matches)} of ${plural(all, "span")}` : plural(all, "span");

export function key() {
  return h(
    "footer.legend",
    Object.entries(KINDS).map(([kind, name]) =>
      h("span.spare", { "data-kind": kind }, h("i.swatch"), name),
    ),
    h("span.gap.spare"),
    Object.entries(EVIDENCE).map(([evidence, name]) => h("span", sample(evidence, "turn"), name)),
  );
}
