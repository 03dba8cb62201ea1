// One session: its figures, its waterfall, and the selected span.

import { link } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { moment, shortId, whole } from "../format.js";
import { setTitle } from "../frame.js";
import { costOf, timeOf, tokensOf } from "../parts/figures.js";
import { Waterfall } from "../waterfall/waterfall.js";
import { projectName, sessionName } from "../wording.js";

function heading(session) {
  const { totals } = session;
  const remarks = [
    session.label && projectName(session.project),
    session.adapter,
    session.models.join(", "),
    moment(session.began_ms),
  ];
  const stat = (name, value) => h("div", h("dt", name), h("dd", value));
  return [
    h(
      ".stack",
      h(
        "h1",
        h("a.crumb", { href: link("sessions") }, "Sessions"),
        h("span", sessionName(session)),
        h("span.id", shortId(session.session_id)),
        session.is_open && h("span.tag.live", "Open"),
      ),
      h("p.remark", remarks.filter(Boolean).join(" · ")),
    ),
    h(
      "dl.stats",
      stat("Turns", whole(totals.turns)),
      stat("Calls", whole(totals.tool_calls)),
      stat("Time", timeOf(totals.time.wall_ms)),
      stat("Tokens", tokensOf(totals.usage)),
      stat("Cost", costOf(totals.cost_usd)),
    ),
  ];
}

function open(signal) {
  const head = h("header.head");
  const waterfall = new Waterfall(signal);
  let shown;

  /** The ledger grows for other sessions too, and a long one is dear to fetch. */
  async function hasChanged(id, request) {
    const { session } = await ask("session", { id, brief: "1" }, request);
    return JSON.stringify(session) !== JSON.stringify(shown);
  }
  async function load({ id }, request) {
    if (shown && !(await hasChanged(id, request))) return;
    const detail = await ask("session", { id }, request);
    shown = detail.session;
    fill(head, heading(shown));
    setTitle(`${sessionName(shown)} ${shortId(shown.session_id)}`);
    waterfall.setSession(detail);
  }
  return {
    head,
    load,
    follow: (params) => waterfall.follow(params),
    draw: () => waterfall.element,
  };
}

export default { tab: "sessions", title: "Session", open };
