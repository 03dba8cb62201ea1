// Now: every open session, those that wait for the user first.

import { link } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { plural, shortId, whole } from "../format.js";
import { subscribe } from "../live.js";
import { card, since, tiles } from "../parts/figures.js";
import { nothingYet } from "../parts/notices.js";
import { sessionTable } from "../parts/session_table.js";
import { callName, capital, sessionName, words } from "../wording.js";

const GROUPS = {
  waiting: "Waiting for you",
  working: "At work",
  idle: "Ready for a prompt",
  silent: "Gone silent",
};
const WAITS = {
  permission: "Needs permission",
  needs_input: "Needs an answer",
  decision: "Needs a decision",
  approval: "Needs approval",
};
// The adapter of a wait that was declared outside any session.
const HOST = "host";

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
      "data-silent": one.group === "silent",
    },
    h("span.name", h("i.dot"), h("span", one.adapter === HOST ? "A script" : sessionName(one))),
    since(one.since_ms),
    h("span.doing", one.group === "silent" && h("span.quiet", "Last seen: "), doing(one)),
    h("span.remark", remarks.filter(Boolean).join(" · ")),
  );
}

function groups({ sessions, counts }) {
  if (!sessions.length)
    return h("p.calm", "No session is open. One appears here the moment that an agent starts.");
  return Object.entries(GROUPS).map(([group, title]) => {
    const own = sessions.filter((one) => one.group === group);
    const all = counts[group] ?? 0;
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
  const [waiting, all] = [counts.waiting, Object.values(counts).reduce((sum, one) => sum + one, 0)];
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
      state.sessions.map(({ last_ms, ...rest }) => rest),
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
