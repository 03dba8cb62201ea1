// Tools: the slowest and the most failing, each leading to its calls.

import { changed, link, scope } from "../address.js";
import { h } from "../dom.js";
import { UNKNOWN, duration, plural, share, whole } from "../format.js";
import { card, figure, footnote, timeOf } from "../parts/figures.js";
import { filtered, search } from "../parts/filters.js";
import { noCalls, nothing } from "../parts/notices.js";
import { metered, rowLink, table } from "../parts/table.js";

const LEADERS = 5;
const MOST_ROWS = 500;

const callsOf = (tool, more = {}) =>
  link("calls", { ...scope(), tool: tool.name, executable: tool.executable, ...more });
const percentile = (ms) =>
  figure(ms === null ? UNKNOWN : duration(ms), ms === null ? "call_not_measured" : undefined);

function leaders(title, tools, { value, text, colour, filter, none }) {
  const best = tools
    .filter(value)
    .sort((a, b) => value(b) - value(a))
    .slice(0, LEADERS);
  const line = (tool) =>
    h(
      "li",
      rowLink(
        callsOf(tool, filter),
        h("span.name", tool.name),
        metered(text(tool), value(tool), value(best[0]), colour),
      ),
    );
  return card(title, best.length ? h("ol.leaders", best.map(line)) : h("p.calm", none));
}

function failures(tool) {
  if (!tool.known_outcomes)
    return h("span.quiet", { title: "No call's outcome was reported" }, UNKNOWN);
  const title = `Of ${plural(tool.known_outcomes, "call")} whose outcome is known`;
  if (!tool.failed) return h("span.quiet", { title }, "0");
  return h("a.failed", { href: callsOf(tool, { failed: "1" }), title }, whole(tool.failed));
}

function name(tool, unfolded) {
  if (tool.executable) return h(".line.nested", rowLink(callsOf(tool), tool.executable));
  const isUnfolded = unfolded === tool.name;
  const fold = h(
    "a.tag",
    {
      href: changed({ unfold: !isUnfolded && tool.name }),
      "aria-expanded": String(isUnfolded),
      "data-key": `unfold ${tool.name}`,
    },
    plural(tool.executables.length, "program"),
  );
  return h(
    ".line",
    rowLink(callsOf(tool), tool.name),
    tool.executables.length > 0 && fold,
    h("span.remark.least", tool.adapters.join(", ")),
  );
}

function ranking(tools, params) {
  const longest = Math.max(...tools.map((one) => one.total_ms.value ?? 0));
  const rate = (one) =>
    figure(one.known_outcomes ? share(one.failed, one.known_outcomes) : UNKNOWN);
  const columns = [
    { title: "Tool", kind: "wide", cell: (one) => name(one, params.unfold) },
    { title: "Calls", kind: "number", order: "calls", cell: (one) => whole(one.calls) },
    { title: "Failed", kind: "number", order: "failures", cell: failures },
    {
      title: "Rate",
      kind: "number least",
      hint: "Failures among the calls whose outcome is known",
      cell: rate,
    },
    {
      title: "Denied",
      kind: "number least",
      cell: (one) => h(one.denied ? "span" : "span.quiet", whole(one.denied)),
    },
    {
      title: "Timed",
      kind: "number least",
      hint: "Calls whose length was measured",
      cell: (one) => whole(one.timed),
    },
    { title: "p50", kind: "number minor", order: "p50", cell: (one) => percentile(one.p50_ms) },
    { title: "p95", kind: "number minor", order: "p95", cell: (one) => percentile(one.p95_ms) },
    {
      title: "Total",
      kind: "number",
      order: "total",
      cell: (one) => metered(timeOf(one.total_ms), one.total_ms.value, longest, "tool"),
    },
  ];
  const rows = tools.flatMap((one) =>
    one.name === params.unfold ? [one, ...one.executables] : [one],
  );
  const cut =
    rows.length > MOST_ROWS &&
    h(
      "footer.pager",
      `The first ${MOST_ROWS} of ${whole(rows.length)}; search to find the others.`,
    );
  return card(
    null,
    table(columns, rows.slice(0, MOST_ROWS), { order: params.order ?? "total" }),
    cut,
  );
}

function draw(data, params) {
  const wanted = (params.search ?? "").trim().toLowerCase();
  const fits = (tool) =>
    [tool.name, ...tool.executables.map((one) => one.executable)].some((one) =>
      one.toLowerCase().includes(wanted),
    );
  const tools = data.tools.filter(fits);
  if (!tools.length) return nothing(params, "tools", noCalls);
  const silent = [...new Set(tools.flatMap((one) => one.hides_failures))];
  return [
    h(
      ".pair.even",
      leaders("Slowest, by p95", tools, {
        value: (one) => one.p95_ms,
        text: (one) => duration(one.p95_ms),
        colour: "tool",
        none: "No call was timed.",
      }),
      leaders("Most failing", tools, {
        value: (one) => one.failed,
        text: (one) => `${whole(one.failed)} of ${whole(one.known_outcomes)}`,
        colour: "bad",
        filter: { failed: "1", order: "recent" },
        none: "No call is known to have failed.",
      }),
    ),
    ranking(tools, params),
    footnote(
      "Percentiles and totals are of the timed calls.",
      silent.length
        ? `Some calls of ${silent.join(", ")} ended without saying how, so more may have failed.`
        : [],
    ),
  ];
}

export default {
  tab: "tools",
  title: "Tools",
  open: () => ({ ...filtered("tools", h("h1", "Tools"), search("Tool or program")), draw }),
};
