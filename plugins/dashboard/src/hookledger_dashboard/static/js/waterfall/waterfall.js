// The waterfall: what is selected, folded and in view, and drawing its parts from that.

import { note } from "../address.js";
import { clamp, fill, h } from "../dom.js";
import { onKeys } from "../keys.js";
import { onDrag, onWheel } from "./gestures.js";
import { Minimap } from "./minimap.js";
import { sessionPane, spanPane } from "./pane.js";
import { Rows } from "./rows.js";
import { ruler } from "./ruler.js";
import { ONLY, ancestors, linked, listed } from "./spans.js";
import { Timeline } from "./timeline.js";
import { key, tally, toolbar } from "./toolbar.js";
import { Viewport } from "./viewport.js";

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
// Browsers refuse an address that is rewritten at the rate of a held key.
const NOTE_AFTER_MS = 150;

export class Waterfall {
  #session = null;
  #spans = [];
  #timeline = null;
  #selected = null;
  #chosen = { span: null, search: "", only: "", keepsIdle: false };
  #folded = new Set();
  #viewport = new Viewport();
  #mustReveal = false;
  #frame = 0;
  #noteTimer = 0;
  #signal;

  #rows = new Rows();
  #minimap = new Minimap();
  #tally = h("span.tally", { role: "status" });
  #axis = h(".axis");
  #lines = h(".lines");
  #guides = h(".guides", this.#lines);
  #pane = h("aside.pane.card", { "aria-label": "Details" });
  #toolbar = toolbar({
    filter: (changes) => this.#filter(changes),
    enterRows: () => this.#rows.element.focus(),
    foldTurns: () => this.#foldTurns(),
    toggleIdle: () => this.#toggleIdle(),
    toggleFitRows: () =>
      this.#look((view) => (view.choice = view.followsRows(this.#spans.length) ? "all" : "rows")),
    zoomIn: () => this.#zoom(1 / ZOOM_STEP),
    zoomOut: () => this.#zoom(ZOOM_STEP),
    showAll: () => this.#showAll(),
  });

  constructor(signal) {
    this.#signal = signal;
    const scale = h(".scale", this.#tally, this.#axis);
    const plot = h(".spans", this.#guides, this.#rows.element);
    const chart = h(
      "section.waterfall.card",
      this.#toolbar.element,
      this.#minimap.element,
      scale,
      plot,
      key(),
    );
    this.element = h(".trace", chart, this.#pane);
    this.#listenToPointer(plot, scale);
    this.#listenToKeys();
    const repaint = () => this.#timeline && this.#minimap.paint(this.#spans, this.#timeline);
    const resizes = new ResizeObserver(() => {
      repaint();
      this.#draw();
    });
    resizes.observe(plot);
    addEventListener("themechange", repaint, { signal });
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  follow(params) {
    const only = Object.hasOwn(ONLY, params.only) ? params.only : "";
    this.#chosen = {
      span: params.span,
      search: params.search ?? "",
      only,
      keepsIdle: params.idle === "1",
    };
    this.#viewport.choice = Viewport.parse(params);
    this.#mustReveal = true;
    if (this.#session) this.#rebuild();
  }

  setSession(detail) {
    const followsEnd = this.#session && this.#rows.isAtEnd && !this.#selected;
    [this.#session, this.#spans] = [detail.session, linked(detail)];
    this.#rebuild();
    if (followsEnd) this.#rows.reveal(this.#rows.spans.at(-1));
  }

  #rebuild() {
    this.#timeline = new Timeline(this.#spans, this.#chosen.keepsIdle);
    this.#selected = this.#spans.find((span) => span.id === this.#chosen.span) ?? null;
    if (this.#mustReveal && this.#selected)
      for (const one of ancestors(this.#selected)) this.#folded.delete(one.id);
    this.#minimap.paint(this.#spans, this.#timeline);
    this.#showPane();
    this.#list();
  }

  #list() {
    const { rows, matches } = listed(this.#spans, { ...this.#chosen, folded: this.#folded });
    this.#rows.set(rows, this.#folded);
    this.#tally.textContent = tally(matches, this.#spans.length);
    this.#draw();
  }

  #showPane() {
    const span = this.#selected;
    const actions = { fit: () => this.#fit(span), close: () => this.#select(null) };
    this.element.classList.toggle("has-selection", Boolean(span));
    fill(this.#pane, span ? spanPane(span, actions) : sessionPane(this.#session));
  }

  #drawSoon() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    if (!this.element.isConnected) return;
    if (this.#mustReveal) this.#rows.reveal(this.#selected, { centred: true });
    this.#mustReveal = false;
    const [timeline, inSight] = [this.#timeline, this.#rows.inSight()];
    const stretch = this.#viewport.settle(timeline, this.#spans.length, () =>
      this.#endsOf(inSight),
    );
    const window = { ...stretch, width: this.#axis.clientWidth };
    const { labels, lines } = ruler(timeline, window);
    fill(this.#axis, labels);
    fill(this.#lines, lines);
    this.#rows.draw(inSight, timeline, window, this.#selected);
    this.#minimap.mark(timeline, window);
    const followsRows = this.#viewport.followsRows(this.#spans.length);
    this.#toolbar.show({
      ...this.#chosen,
      followsRows,
      hasIdle: timeline.hasIdle,
      isFolded: this.#areTurnsFolded,
    });
  }

  /** A span whose children have rows reaches far beyond those in sight, so only its start counts. */
  #endsOf([first, end]) {
    const rows = this.#rows.spans;
    return rows.slice(first, end).flatMap((span, offset) => {
      if (span.kind === "session") return [];
      const ends = this.#timeline.extent(span);
      return rows[first + offset + 1]?.parent === span ? ends[0] : ends;
    });
  }

  #noteSoon() {
    clearTimeout(this.#noteTimer);
    this.#noteTimer = setTimeout(() => {
      const { keepsIdle, ...rest } = this.#chosen;
      if (!this.#signal.aborted)
        note({ ...rest, idle: keepsIdle && "1", ...this.#viewport.toParams() });
    }, NOTE_AFTER_MS);
  }

  #look(change) {
    change(this.#viewport);
    this.#drawSoon();
    this.#noteSoon();
  }

  #zoom(factor) {
    const [start, end] = this.#selected ? this.#timeline.extent(this.#selected) : [NaN, NaN];
    const share = this.#viewport.shareOf((start + end) / 2);
    this.#look((view) => view.zoom(factor, share >= 0 && share <= 1 ? share : 0.5));
  }

  #fit(span) {
    if (!span) return;
    const [start, end] = this.#timeline.extent(span);
    this.#look((view) =>
      view.fit(start, span.swept_ms ? this.#timeline.position(span.swept_ms) : end),
    );
  }

  #showAll() {
    this.#look((view) => (view.choice = "all"));
  }

  #toggleIdle() {
    this.#chosen.keepsIdle = !this.#chosen.keepsIdle;
    // A stretch of one axis is some other time on the other.
    this.#look((view) => (view.choice = typeof view.choice === "string" ? view.choice : null));
    this.#rebuild();
  }

  #filter(changes) {
    Object.assign(this.#chosen, changes);
    this.#folded.clear();
    this.#rows.element.scrollTop = 0;
    this.#mustReveal = true;
    this.#list();
    this.#noteSoon();
  }

  #select(span) {
    [this.#selected, this.#chosen.span] = [span, span?.id];
    this.#showPane();
    this.#pane.scrollTop = 0;
    this.#rows.reveal(span);
    this.#drawSoon();
    this.#noteSoon();
  }

  #step(by) {
    const rows = this.#rows.spans;
    const at = rows.indexOf(this.#selected);
    const place = at < 0 && Number.isFinite(by) ? this.#rows.inSight()[0] : at + by;
    this.#select(rows[clamp(place, 0, rows.length - 1)] ?? null);
    this.#rows.element.focus({ preventScroll: true });
  }

  #fold(span, isFolded) {
    this.#folded[isFolded ? "add" : "delete"](span.id);
    this.#list();
  }

  get #foldableTurns() {
    return this.#spans.filter((span) => span.turn && span.descendants);
  }

  get #areTurnsFolded() {
    return this.#folded.size > 0 && this.#foldableTurns.every((span) => this.#folded.has(span.id));
  }

  #foldTurns() {
    this.#folded = new Set(this.#areTurnsFolded ? [] : this.#foldableTurns.map((span) => span.id));
    this.#list();
  }

  #listenToPointer(plot, scale) {
    const rows = this.#rows.element;
    rows.addEventListener("scroll", () => this.#drawSoon());
    rows.addEventListener("click", ({ target, clientY }) => {
      const span = target.closest(".span") && this.#rows.at(clientY);
      if (span && target.closest(".fold")) this.#fold(span, !this.#folded.has(span.id));
      else if (span) this.#select(span);
    });
    rows.addEventListener(
      "dblclick",
      ({ target, clientY }) => target.closest(".fold") || this.#fit(this.#rows.at(clientY)),
    );
    for (const surface of [plot, scale]) {
      onDrag(surface, this.#guides, {
        choose: (left, right) => this.#look((view) => view.narrow(left, right)),
      });
      onWheel(surface, this.#guides, {
        zoom: (factor, around) => this.#look((view) => view.zoom(factor, around)),
        pan: (share) => this.#look((view) => view.pan(share)),
        canPan: () => !this.#viewport.isWhole,
      });
    }
    const goTo = (share, change) => {
      const position = share * this.#timeline.length;
      const first = this.#rows.spans.find(
        (span) => this.#timeline.position(span.start_ms) >= position,
      );
      this.#rows.reveal(first ?? this.#rows.spans.at(-1), { centred: true });
      this.#look((view) => change(view, position));
    };
    onDrag(this.#minimap.element, this.#minimap.element, {
      choose: (left, right) =>
        goTo(left, (view, from) => view.fit(from, right * this.#timeline.length)),
      tap: (share) =>
        goTo(
          share,
          (view, position) => view.followsRows(this.#spans.length) || view.centre(position),
        ),
    });
  }

  #listenToKeys() {
    const isUnfolded = (span) => span?.descendants > 0 && !this.#folded.has(span.id);
    const keys = {
      "j ArrowDown": () => this.#step(1),
      "k ArrowUp": () => this.#step(-1),
      PageDown: () => this.#step(this.#rows.perPage),
      PageUp: () => this.#step(-this.#rows.perPage),
      Home: () => this.#step(-Infinity),
      End: () => this.#step(Infinity),
      ArrowLeft: (span) =>
        isUnfolded(span) ? this.#fold(span, true) : span?.parent && this.#select(span.parent),
      ArrowRight: (span) => (isUnfolded(span) ? this.#step(1) : span && this.#fold(span, false)),
      "w + =": () => this.#zoom(1 / ZOOM_STEP),
      "s -": () => this.#zoom(ZOOM_STEP),
      a: () => this.#look((view) => view.pan(-PAN_STEP)),
      d: () => this.#look((view) => view.pan(PAN_STEP)),
      f: (span) => this.#fit(span),
      0: () => this.#showAll(),
      Escape: () => this.#select(null),
    };
    const each = ([names, act]) =>
      names.split(" ").map((name) => [name, () => this.#session && act(this.#selected)]);
    onKeys(Object.fromEntries(Object.entries(keys).flatMap(each)), this.#signal);
  }
}
