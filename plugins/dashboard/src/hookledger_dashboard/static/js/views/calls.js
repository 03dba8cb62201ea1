// The calls of one tool, each leading to its place in its session.

import { link, scope } from "../address.js";
import { fill, h } from "../dom.js";
import { known, moment, shortId } from "../format.js";
import { setTitle } from "../frame.js";
import { card, figure, footnote, outcomeTag } from "../parts/figures.js";
import { filtered, toggle } from "../parts/filters.js";
import { noCalls, nothing } from "../parts/notices.js";
import { metered, pager, rowLink, table } from "../parts/table.js";
import { callName } from "../wording.js";

function draw(page, params) {
  if (!page.rows.length) return nothing(params, "calls", noCalls);
  const longest = Math.max(...page.rows.map((one) => one.duration_ms.value ?? 0));
  const place = (one) => link("session", { id: one.session_id, span: one.span_id });
  const columns = [
    {
      title: "Call",
      kind: "wide",
      cell: (one) => rowLink(place(one), callName(one.name, one.executable)),
    },
    { title: "Session", kind: "least", cell: (one) => h("span.id", shortId(one.session_id)) },
    { title: "Harness", kind: "soft minor", cell: (one) => one.adapter },
    {
      title: "Requested",
      kind: "soft minor",
      order: "recent",
      cell: (one) => moment(one.opened_ms),
    },
    { title: "Outcome", cell: (one) => outcomeTag(one.outcome) },
    {
      title: "Duration",
      kind: "number",
      order: "slowest",
      cell: ({ duration_ms: seen }) => metered(figure(known(seen)), seen.value, longest, "tool"),
    },
  ];
  return [
    card(
      null,
      table(columns, page.rows, { order: params.order ?? "slowest" }),
      pager(page, params),
    ),
    footnote("Open a call to see how well its length is known."),
  ];
}

function open() {
  const heading = h("h1");
  const view = filtered("calls", heading, toggle("failed", "Failed only"));
  function follow(params) {
    const name = callName(params.tool, params.executable);
    fill(heading, h("a.crumb", { href: link("tools", scope()) }, "Tools"), h("span", name));
    setTitle(name);
    view.follow(params);
  }
  return { ...view, follow, draw };
}

export default { tab: "tools", title: "Calls", open };
