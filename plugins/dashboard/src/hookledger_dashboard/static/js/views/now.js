// Now: every open session, those that wait for the user first.

import { link } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { plural, shortId, whole } from "../format.js";
import { now, subscribe } from "../live.js";
import { card, since, tiles } from "../parts/figures.js";
import { nothingYet } from "../parts/notices.js";
import { sessionTable } from "../parts/session_table.js";
import { callName, capital, sessionName, words } from "../wording.js";

const GROUPS = [
  { title: "Waiting for you", states: ["waiting"] },
  { title: "At work", states: ["tool", "working", "paused"] },
  { title: "Ready for a prompt", states: ["idle"] },
];
const WAITS = {
  permission: "Needs permission",
  needs_input: "Needs an answer",
  decision: "Needs a decision",
  approval: "Needs approval",
};
// The adapter of a wait that was declared outside any session.
const HOST = "host";
// A harness that was killed says nothing, so its session still looks to be at work.
const SILENT_AFTER_MS = 30 * 60_000;

const isSilent = (one) =>
  ["tool", "working"].includes(one.state) && now() - one.last_ms > SILENT_AFTER_MS;

function doing(one) {
  const call = h("b", callName(one.tool, one.executable));
  if (one.state === "waiting")
    return [WAITS[one.wait_kind] ?? "Needs you", one.tool && [" for ", call]];
  if (one.state === "paused") return `Paused: ${words(one.wait_kind)}`;
  if (one.state === "tool")
    return ["Running ", call, one.open_calls > 1 && ` and ${one.open_calls - 1} more`];
  return capital(one.state);
}

function activity(one) {
  const remarks = [
    one.adapter,
    shortId(one.session_id),
    one.open_subagents > 0 && plural(one.open_subagents, "subagent"),
  ];
  return h(
    "a.activity.row-link",
    {
      href: one.adapter !== HOST && link("session", { id: one.session_id }),
      "data-state": one.state,
      "data-silent": isSilent(one),
    },
    h("span.name", h("i.dot"), h("span", one.adapter === HOST ? "A script" : sessionName(one))),
    since(one.since_ms),
    h("span.doing", doing(one), isSilent(one) && h("span.quiet", " · gone silent")),
    h("span.remark", remarks.filter(Boolean).join(" · ")),
  );
}

const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);

function groups({ sessions, counts }) {
  if (!sessions.length)
    return h("p.calm", "No session is open. One appears here the moment that an agent starts.");
  return GROUPS.map(({ title, states }) => {
    const own = sessions.filter((one) => states.includes(one.state));
    const all = sum(states.map((state) => counts[state] ?? 0));
    const others =
      all > own.length &&
      h(
        "a.more",
        { href: link("sessions", { open: "1" }) },
        `${whole(all - own.length)} more in Sessions`,
      );
    const heading = h("h2.section", title, h("span.quiet", whole(all)), h("span.gap"), others);
    return own.length > 0 && h("section", heading, h(".activities", own.map(activity)));
  });
}

function summary(counts) {
  const [waiting, all] = [counts.waiting, sum(Object.values(counts))];
  if (waiting) return `${plural(waiting, "session")} ${waiting === 1 ? "waits" : "wait"} for you`;
  return all ? `${plural(all, "open session")}, and none waits for you` : "";
}

function open(signal) {
  const [status, live] = [h("p.subtitle", { role: "status" }), h(".open-sessions")];
  let drawn;
  subscribe(({ state }) => {
    if (!state) return;
    const wanted = JSON.stringify([
      state.counts,
      state.sessions.map((one) => ({ ...one, last_ms: isSilent(one) })),
    ]);
    if (wanted === drawn) return;
    drawn = wanted;
    status.textContent = summary(state.counts);
    fill(live, groups(state));
  }, signal);
  return {
    head: [h("header.head", h("h1", "Now"), status), live],
    load: (params, request) => ask("recent", {}, request),
    draw({ today, sessions }) {
      if (!sessions.length) return nothingYet();
      return [
        h("section", h("h2.section", "Today"), tiles(today)),
        card(
          ["Recent sessions", h("a.more", { href: link("sessions") }, "All sessions")],
          sessionTable(sessions),
        ),
      ];
    },
  };
}

export default { tab: "now", title: "Now", open };
