// Sessions as rows.

import { link } from "../address.js";
import { h } from "../dom.js";
import { moment, shortId, whole } from "../format.js";
import { projectName, sessionName } from "../wording.js";
import { costOf, splitBar, timeOf, tokensOf } from "./figures.js";
import { rowLink, table } from "./table.js";

function name(session) {
  const remarks = [shortId(session.session_id), session.adapter, session.models[0]];
  return h(
    ".stack",
    h(
      ".line",
      rowLink(link("session", { id: session.session_id }), sessionName(session)),
      session.label && h("span.remark.project.spare", projectName(session.project)),
      h("span.id.spare", shortId(session.session_id)),
      session.is_open && h("span.tag.live", "Open"),
    ),
    h(".remark.instead-of-spare", remarks.filter(Boolean).join(" · ")),
  );
}

function models({ models: [first, ...others] }) {
  return h(
    "span.model",
    { title: [first, ...others].join(", ") },
    first,
    others.length > 0 && ` +${others.length}`,
  );
}

const failed = ({ failed_calls }) =>
  h(failed_calls ? "span.failed" : "span.quiet", whole(failed_calls));

const COLUMNS = [
  { title: "Session", kind: "wide", cell: name },
  { title: "Harness", kind: "soft spare", cell: (one) => one.adapter },
  { title: "Model", kind: "soft spare", cell: models },
  { title: "Last active", kind: "soft", order: "recent", cell: (one) => moment(one.last_ms) },
  { title: "Turns", kind: "number least", order: "turns", cell: (one) => whole(one.totals.turns) },
  {
    title: "Calls",
    kind: "number minor",
    order: "calls",
    cell: (one) => whole(one.totals.tool_calls),
  },
  { title: "Failed", kind: "number minor", order: "failures", cell: (one) => failed(one.totals) },
  {
    title: "Time",
    kind: "number minor",
    order: "time",
    cell: (one) => timeOf(one.totals.time.wall_ms),
  },
  { title: "Time split", kind: "spare", cell: (one) => splitBar(one.totals.time) },
  {
    title: "Tokens",
    kind: "number minor",
    order: "tokens",
    cell: (one) => tokensOf(one.totals.usage),
  },
  { title: "Cost", kind: "number", order: "cost", cell: (one) => costOf(one.totals.cost_usd) },
];

export function sessionTable(sessions, sorting = undefined) {
  return table(sorting ? COLUMNS : COLUMNS.map(({ order, ...rest }) => rest), sessions, sorting);
}
