// Health: `doctor`, drift, and what each adapter promises.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { moment, plural, whole } from "../format.js";
import { card, since } from "../parts/figures.js";
import { prose } from "../parts/notices.js";
import { table } from "../parts/table.js";
import { capital, words } from "../wording.js";

const WHILE_RUNNING_MS = 400;
const SUPPORT = {
  native: "The harness always reports it.",
  derived: "It is worked out from other events.",
  conditional: "It comes in some cases or setups only.",
  unsupported: "It is not promised, and is shown as unknown.",
};

const isDrift = (one) => one.subject === "drift";
const supportTag = (how) =>
  h("span.support", { "data-support": how, title: SUPPORT[how] }, h("i"), h("span", capital(how)));

function finding({ subject, message, remedy }) {
  return h(
    "li",
    h(`span.tag.${remedy ? "bad" : "good"}`, remedy ? "Problem" : "OK"),
    h("strong", subject),
    h("div", h("p", prose(message)), remedy && h("p.remedy", h("b", "To mend: "), prose(remedy))),
  );
}

function verdict({ is_running, result }, again) {
  const problems = result?.findings.filter((one) => one.remedy).length;
  const [tone, text] = !result
    ? ["plain", "Checking the whole ledger…"]
    : problems
      ? ["bad", `${plural(problems, "problem")} found`]
      : ["good", "No problem found"];
  return h(
    `section.card.verdict.${tone}`,
    h("i.dot"),
    h(
      "div",
      h("h2", text),
      h(
        "p.remark",
        h("code", "hookledger doctor"),
        result ? [" ran ", since(result.at_ms), " ago"] : " is running in the background",
      ),
    ),
    h(
      "button",
      { onclick: again, disabled: is_running, "data-key": "again" },
      is_running ? "Checking…" : "Check again",
    ),
  );
}

function drift(result) {
  const found = result?.findings.filter(isDrift) ?? [];
  const short = found.filter((one) => one.remedy);
  if (short.length) return card("Drift", h("ul.findings.narrow", short.map(finding)));
  const words = found.length
    ? "None. No finished session fell short of what its adapter promises."
    : "Not known until the ledger has been read.";
  return card("Drift", h("p.calm", words));
}

function ledger(status) {
  const rowsIn = (reason) =>
    status.gaps
      .filter((gap) => gap.reason === reason)
      .reduce((sum, gap) => sum + gap.last_seq - gap.first_seq + 1, 0);
  const total = (numbers) => numbers.reduce((sum, one) => sum + one, 0);
  const facts = {
    Rows: status.rows,
    "Pruned rows": rowsIn("pruned"),
    "Rows lost to damage": rowsIn("damaged"),
    "Deliveries refused": total(status.refusals.map((one) => one.count)),
    "Deliveries awaiting approval": total(Object.values(status.waiting)),
  };
  return card(
    "Ledger",
    h(
      "dl.facts",
      Object.entries(facts).map(([name, value]) => [h("dt", name), h("dd", whole(value))]),
    ),
  );
}

function capabilities({ adapters, capabilities, status }) {
  const last = (one) => status?.last_delivery_ms[one.id];
  const rows = [
    ["Written against", (one) => h("span.remark", one.contract.versions.join(", "))],
    ["Fixtures", (one) => h("span.remark", one.contract.captured ? "Captured" : "Constructed")],
    ["Last delivery", (one) => h("span.remark", last(one) ? moment(last(one)) : "None")],
    ...capabilities.map((name) => [capital(words(name)), (one) => supportTag(one.profile[name])]),
  ];
  const columns = [
    { title: "Capability", cell: ([name]) => name },
    ...adapters.map((one) => ({ title: one.id, cell: ([, cell]) => cell(one) })),
  ];
  const legend = Object.entries(SUPPORT).map(([how, meaning]) =>
    h("span", supportTag(how), meaning),
  );
  return card(
    "What each adapter promises",
    h(".matrix", table(columns, rows)),
    h("footer.legend", legend),
  );
}

function open(signal, reload) {
  let isWanted = false;
  let timer;
  signal.addEventListener("abort", () => clearTimeout(timer));
  async function load(params, request) {
    const again = isWanted && "1";
    isWanted = false;
    const data = await ask("health", { again }, request);
    clearTimeout(timer);
    if (data.doctor.is_running) timer = setTimeout(reload, WHILE_RUNNING_MS);
    return data;
  }
  function again() {
    isWanted = true;
    reload();
  }
  function draw(data) {
    const { result } = data.doctor;
    const checks = result?.findings
      .filter((one) => !isDrift(one))
      .sort((a, b) => !a.remedy - !b.remedy);
    return [
      data.status?.notices.map((text) => h("p.trouble", prose(capital(text)))),
      verdict(data.doctor, again),
      h(
        ".pair",
        card(
          "Checks",
          checks
            ? h("ul.findings", checks.map(finding))
            : h("p.calm", "They appear here when doctor is done."),
        ),
        h(".column-of-cards", drift(result), data.status && ledger(data.status)),
      ),
      capabilities(data),
    ];
  }
  return { head: h("header.head", h("h1", "Health")), load, draw };
}

export default { tab: "health", title: "Health", open };
