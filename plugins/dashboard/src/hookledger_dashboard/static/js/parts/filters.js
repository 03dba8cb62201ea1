// The head of a view: its title, and the controls that narrow it. They only change the address.

import { changed, current, go, replace } from "../address.js";
import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { shortId } from "../format.js";

const PERIODS = {
  "": "All time",
  today: "Today",
  "7d": "Last 7 days",
  "30d": "Last 30 days",
  "90d": "Last 90 days",
};
const DATES = "dates";
const TYPING_PAUSE_MS = 200;
const CHOICES_LAST_MS = 30_000;

let choices = { project: [], adapter: [], askedAt: -Infinity };

function setOptions(select, options, chosen) {
  const all = options.some(([value]) => value === chosen)
    ? options
    : [...options, [chosen, chosen]];
  fill(
    select,
    all.map(([value, text]) => h("option", { value }, text)),
  );
  select.value = chosen;
  select.classList.toggle("is-set", Boolean(chosen));
}

function period() {
  const date = (name, label) =>
    h("input", {
      type: "date",
      "aria-label": label,
      onchange: ({ target }) => target.validity.valid && replace({ [name]: target.value }),
      min: "1971-01-01",
    });
  const [since, until] = [date("since", "First day"), date("until", "Last day")];
  const dates = h("span.dates", since, "to", until);
  const select = h("select", {
    "aria-label": "Period",
    onchange() {
      dates.hidden = select.value !== DATES;
      if (dates.hidden) go({ since: select.value, until: null });
    },
  });
  function follow(params) {
    const isNamed = !params.until && Object.hasOwn(PERIODS, params.since ?? "");
    dates.hidden = isNamed && !dates.contains(document.activeElement);
    setOptions(
      select,
      [...Object.entries(PERIODS), [DATES, "Between dates"]],
      dates.hidden ? (params.since ?? "") : DATES,
    );
    for (const [input, day] of [
      [since, params.since],
      [until, params.until],
    ]) {
      if (input !== document.activeElement) input.value = /^\d{4}-/.test(day) ? day : "";
    }
  }
  return { element: [select, dates], follow };
}

function owner(name, label, all) {
  const element = h("select", {
    "aria-label": label,
    onchange: () => go({ [name]: element.value }),
  });
  const follow = (params) =>
    setOptions(
      element,
      [["", all], ...choices[name].map((one) => [one.key, one.name])],
      params[name] ?? "",
    );
  return { element, follow };
}

function oneSession() {
  const element = h("a.button.is-set", { title: "Drop this filter" });
  function follow({ session }) {
    Object.assign(element, { hidden: !session, href: changed({ session: null }) });
    element.textContent = `Session ${shortId(session ?? "")} ×`;
  }
  return { element, follow };
}

export function search(placeholder) {
  let timer;
  const element = h("input", {
    type: "search",
    placeholder,
    "aria-label": placeholder,
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(
        () => element.isConnected && replace({ search: element.value }),
        TYPING_PAUSE_MS,
      );
    },
    onkeydown: ({ key }) => key === "Enter" && document.querySelector("main a.row-link")?.focus(),
  });
  function follow(params) {
    if (element !== document.activeElement) element.value = params.search ?? "";
  }
  return { element, follow };
}

export function toggle(name, label) {
  const element = h(
    "button",
    { onclick: () => go({ [name]: current().params[name] ? null : "1" }) },
    label,
  );
  return { element, follow: (params) => (element.ariaPressed = Boolean(params[name])) };
}

/** The `head`, `follow` and `load` of a view that puts `question` to the server. */
export function filtered(question, heading, ...extras) {
  const owners = [
    owner("project", "Project", "All projects"),
    owner("adapter", "Harness", "All harnesses"),
  ];
  const controls = [...extras, oneSession(), period(), ...owners];
  async function askChoices() {
    if (performance.now() - choices.askedAt < CHOICES_LAST_MS) return;
    choices.askedAt = performance.now();
    const answer = await ask("choices").catch(() => choices);
    const isSame =
      JSON.stringify([answer.project, answer.adapter]) ===
      JSON.stringify([choices.project, choices.adapter]);
    choices = { ...answer, askedAt: answer.adapter.length ? performance.now() : -Infinity };
    if (!isSame) for (const one of owners) one.follow(current().params);
  }
  // The choices are dear in a large ledger, so they are renewed only when someone reaches for them.
  const reach = { onpointerenter: askChoices, onfocusin: askChoices };
  return {
    head: h(
      "header.head",
      heading,
      h(
        ".filters",
        reach,
        controls.map((one) => one.element),
      ),
    ),
    follow: (params) => controls.forEach((one) => one.follow(params)),
    async load(params, signal) {
      const data = await ask(question, params, signal);
      if (!choices.adapter.length) askChoices();
      return data;
    },
  };
}
