// Sessions: a list to filter and sort.

import { h } from "../dom.js";
import { PARTS, card, footnote, swatch } from "../parts/figures.js";
import { filtered, search, toggle } from "../parts/filters.js";
import { nothing } from "../parts/notices.js";
import { sessionTable } from "../parts/session_table.js";
import { pager } from "../parts/table.js";

function draw(page, params) {
  if (!page.rows.length) return nothing(params, "sessions");
  const sorting = {
    order: params.order ?? "recent",
    ascending: params.ascending === "1",
    isReversible: true,
  };
  return [
    card(null, sessionTable(page.rows, sorting), pager(page, params)),
    h(
      ".below",
      footnote("Each row has the figures of the session's whole life."),
      h(
        ".legend.spare",
        PARTS.map((part) => h("span", swatch(part.colour), part.name)),
      ),
    ),
  ];
}

function open() {
  const extras = [search("Label, project or id"), toggle("open", "Open only")];
  return { ...filtered("sessions", h("h1", "Sessions"), ...extras), draw };
}

export default { tab: "sessions", title: "Sessions", open };
