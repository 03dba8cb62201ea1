// Time, tokens or cost by day or week, as stacked columns that lead to their sessions.

import { changed, link, scope } from "../address.js";
import { h, percent } from "../dom.js";
import { cost, count, day, dollars, duration, isoDay, known, plural, tokens } from "../format.js";
import { PARTS, card, swatch } from "./figures.js";

const FEWEST_COLUMNS = 14;
const MOST_COLUMNS = 260;
const LABELS = 6;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].map(
  (seconds) => seconds * 1000,
);

function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((one) => one * power >= least) * power;
}

const cached = ({ usage }) => usage?.cache_read_tokens ?? 0;
const METRICS = {
  time: {
    name: "Time",
    total: (group) => known(group.time.wall_ms),
    mark: (ms) => duration(ms).replace(/(\.0|00[ms])(s?)$/, "$2"),
    step: (least) => TIME_STEPS.find((one) => one >= least) ?? roundUp(least / 3.6e6) * 3.6e6,
    parts: PARTS.map(({ key, name, colour }) => ({
      name,
      colour,
      value: (group) => group.time[key].value ?? 0,
      text: (group) => known(group.time[key]),
    })),
  },
  tokens: {
    name: "Tokens",
    total: (group) => tokens(group.usage),
    mark: (number) => count(number).replace(".0", ""),
    step: (least) => roundUp(Math.max(least, 1)),
    parts: [
      {
        name: "Cache reads",
        colour: "model-soft",
        value: cached,
        text: ({ usage }) => tokens(usage, "cache_read_tokens"),
      },
      {
        name: "Other input",
        colour: "model",
        value: (group) => (group.usage?.input_tokens ?? 0) - cached(group),
      },
      {
        name: "Output",
        colour: "agent",
        value: ({ usage }) => usage?.output_tokens ?? 0,
        text: ({ usage }) => tokens(usage, "output_tokens"),
      },
    ],
  },
  cost: {
    name: "Cost",
    total: (group) => cost(group.cost_usd),
    mark: dollars,
    step: (least) => roundUp(Math.max(least, 0.001)),
    parts: [
      { name: "Estimated cost", colour: "model", value: (group) => group.cost_usd.value ?? 0 },
    ],
  },
};

const shifted = (date, days) =>
  new Date(date.getFullYear(), date.getMonth(), date.getDate() + days);
const dateOf = (group) => new Date(`${group.key}T00:00`);

/** Every day or week up to the last, with its group if anything happened in it. */
function slots(groups, days) {
  const byDay = new Map(groups.map((one) => [one.key, one]));
  const [first, all] = [dateOf(groups[0]), []];
  for (let date = dateOf(groups.at(-1)); all.length < MOST_COLUMNS; date = shifted(date, -days)) {
    if (date < first && all.length >= FEWEST_COLUMNS) break;
    all.unshift({ date, group: byDay.get(isoDay(date)) });
  }
  return all;
}

function column({ date, group }, metric, top, days, isLate) {
  if (!group) return h("span.column");
  const name = days > 1 ? `Week of ${day(date)}` : day(date);
  const line = (label, text) => h("span", h("span", label), h("b", text));
  const stack = metric.parts.map((part) =>
    h("i", {
      style: { height: percent(part.value(group) / top), background: `var(--${part.colour})` },
    }),
  );
  const tip = h(
    `span.tip${isLate ? ".before" : ""}`,
    line(h("b", name), metric.total(group)),
    metric.parts.map(
      (part) => part.text && line([swatch(part.colour), part.name], part.text(group)),
    ),
    h("span.quiet", `${plural(group.sessions, "session")} · ${plural(group.turns, "turn")}`),
  );
  const href = link("sessions", {
    ...scope(),
    since: group.key,
    until: isoDay(shifted(date, days - 1)),
  });
  return h("a.column", { href, "aria-label": `${name}: ${metric.total(group)}` }, stack, tip);
}

export function calendar(groups, step, chosen) {
  const key = Object.hasOwn(METRICS, chosen) ? chosen : "time";
  const metric = METRICS[key];
  const days = step === "week" ? 7 : 1;
  const all = slots(groups, days);
  const sum = (group) =>
    group ? metric.parts.reduce((total, part) => total + part.value(group), 0) : 0;
  const most = Math.max(...all.map((one) => sum(one.group)));
  const rise = metric.step(most / 4);
  const lines = Math.max(Math.ceil(most / rise), 1);
  const every = Math.ceil(all.length / LABELS);
  const choice = ([name, one]) =>
    h(
      "a",
      { href: changed({ metric: name }), "aria-current": name === key && "true", "data-key": name },
      one.name,
    );
  const gridline = (_, place) =>
    h(
      ".gridline",
      { style: { bottom: percent(place / lines) } },
      h("span", place ? metric.mark(place * rise) : "0"),
    );
  const label = ({ date }, place) =>
    h("span", (all.length - 1 - place) % every === 0 && h("span", day(date)));
  return card(
    [
      `By ${step}`,
      h("nav.segments", { "aria-label": "Figure" }, Object.entries(METRICS).map(choice)),
    ],
    h(
      ".chart",
      h(
        ".plot",
        Array.from({ length: lines + 1 }, gridline),
        all.map((one, place) => column(one, metric, lines * rise, days, place > all.length / 2)),
      ),
      h(".dates-axis", { "aria-hidden": "true" }, all.map(label)),
      h(
        ".legend",
        metric.parts.map((part) => h("span", swatch(part.colour), part.name)),
      ),
    ),
  );
}
