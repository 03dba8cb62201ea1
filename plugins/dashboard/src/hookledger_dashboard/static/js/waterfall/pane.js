// The pane beside the waterfall: the selected span, or with none, the session.

import { link } from "../address.js";
import { h } from "../dom.js";
import { bytes, clock, count, day, duration, known, plural, whole } from "../format.js";
import {
  costOf,
  figure,
  outcomeTag,
  since,
  spendNotes,
  split,
  tokensOf,
} from "../parts/figures.js";
import { prose } from "../parts/notices.js";
import { KINDS, because, capital, isFailure } from "../wording.js";
import { EVIDENCE, inFull } from "./evidence.js";

const section = (title, ...body) => h("section", h("h3", title), body);

/** A fact that is false, null or undefined is left out, and so is a section with none. */
function facts(title, all) {
  const shown = Object.entries(all).filter(([, value]) => value);
  return (
    shown.length > 0 &&
    section(
      title,
      h(
        "dl.facts",
        shown.map(([name, value]) => [h("dt", name), h("dd", value)]),
      ),
    )
  );
}

function spend(usage, cost) {
  if (!usage) return null;
  return facts("Tokens", {
    Input: tokensOf(usage, "input_tokens"),
    "Input read from cache": tokensOf(usage, "cache_read_tokens"),
    "Input written to cache": tokensOf(usage, "cache_write_tokens"),
    Output: tokensOf(usage, "output_tokens"),
    "Estimated cost": costOf(cost),
  });
}

function work(totals) {
  const some = (number) => number > 0 && whole(number);
  return [
    section("Where the time went", split(totals)),
    facts("Work", {
      "Tool calls": whole(totals.tool_calls),
      Failed: some(totals.failed_calls),
      Subagents: some(totals.subagents),
      Waits: some(totals.waits),
      Commands: some(totals.commands),
      Compactions: some(totals.compactions),
    }),
    spend(totals.usage, totals.cost_usd),
  ];
}

function turnFacts({ totals, context, context_percent, own_hooks, all_hooks }) {
  const used = context.value?.used_tokens;
  const slowest =
    all_hooks &&
    [all_hooks.slowest_name, duration(all_hooks.slowest_ms)].filter(Boolean).join(", ");
  return [
    work(totals),
    facts("Context", {
      Used: used !== undefined && `${count(used)} tokens`,
      "Of the limit": context_percent !== null && `${context_percent}%`,
    }),
    facts("Hooks", {
      "All hooks":
        all_hooks && `${plural(all_hooks.count, "run")}, ${duration(all_hooks.total_ms)}`,
      Slowest: slowest,
      Ours: own_hooks && `${plural(own_hooks.count, "run")}, ≥${duration(own_hooks.total_ms)}`,
    }),
  ];
}

export const sample = (evidence, kind, hasFailed = false) =>
  h(
    "span.sample",
    { "data-evidence": evidence, "data-kind": kind, "data-failed": hasFailed },
    h("i.bar"),
    evidence === "recovered" && h("i.tail"),
  );

export function spanPane(span, { fit, close }) {
  const hasEnd = span.evidence !== "open" && span.evidence !== "recovered";
  const paused = span.pauses?.reduce((sum, [from, to]) => sum + to - from, 0);
  const gap = span.usage_gap !== "still_open" && span.usage_gap;
  return [
    h(
      "header",
      h(
        ".line",
        h("span.kind", KINDS[span.kind]),
        outcomeTag(span.outcome),
        h("button.icon", { onclick: close, "aria-label": "Select nothing" }, "×"),
      ),
      h("h2", span.title),
    ),
    h(
      ".evidence",
      h(
        ".line",
        h(
          "strong.value",
          span.evidence === "open"
            ? [since(span.opened_ms), h("small", " so far")]
            : figure(known(span.duration_ms)),
        ),
        sample(span.evidence, span.kind, isFailure(span.outcome)),
        h("b", EVIDENCE[span.evidence]),
      ),
      h("p", prose(inFull(span))),
    ),
    h(
      ".actions",
      h("button", { onclick: fit }, "Zoom to it"),
      span.kind === "tool" &&
        span.name &&
        h(
          "a.button",
          { href: link("calls", { tool: span.name, executable: span.executable }) },
          "Calls like it",
        ),
    ),
    span.turn ? turnFacts(span.turn) : spend(span.usage, span.cost_usd),
    gap &&
      h(
        "p.footnote",
        `Its tokens may be short: ${gap === "not_reported" ? "none were reported" : because(gap)}.`,
      ),
    facts("Details", {
      Class: span.tool_class && (span.tool_class === "mcp" ? "MCP" : capital(span.tool_class)),
      Program: span.executable,
      "Exit code": span.exit_code?.toString(),
      Input: span.input && bytes(span.input.bytes),
      Output: span.output && bytes(span.output.bytes),
      Files: span.files,
      Purpose: span.purpose && capital(span.purpose),
      Counted: span.wrapper && "No, it only holds other calls",
      "Harness version": span.harness_version,
    }),
    facts("When", {
      Day: day(new Date(span.opened_ms)),
      [span.kind === "tool" ? "Requested" : "Opened"]: clock(span.opened_ms),
      Started:
        span.evidence === "measured" && span.start_ms > span.opened_ms && clock(span.start_ms),
      Paused: paused && duration(paused),
      [hasEnd ? (span.evidence === "bounded" ? "Ended by" : "Ended") : "Last sign of life"]: clock(
        span.reach_ms,
      ),
      Closed: span.swept_ms && clock(span.swept_ms),
    }),
    facts("Ids", {
      Span: h("span.id", span.id),
      "Input fingerprint": span.input && h("span.id", span.input.fingerprint),
    }),
  ];
}

export function sessionPane(session) {
  return [
    h(
      "header",
      h(".line", h("span.kind", "Whole session")),
      h("p.remark", "Select a span to see how it was measured."),
    ),
    work(session.totals),
    h(
      ".actions",
      h("a.button", { href: link("tools", { session: session.session_id }) }, "Rank its tools"),
    ),
    h("p.footnote", spendNotes(session.totals).join(" ")),
    facts("Ids", { Session: h("span.id", session.session_id) }),
  ];
}
