// The scrolling list of spans. Only the rows in sight exist, however long the session is.

import { h, setStyle } from "../dom.js";
import { paint, row, rowId } from "./row.js";

const ROW_HEIGHT = 26;
const SPARE_ROWS = 8;

export class Rows {
  spans = [];
  #folded = new Set();
  #made = new Map();
  #sheet = h(".sheet", { style: { "--row-height": `${ROW_HEIGHT}px` } });
  element = h(".rows", { role: "tree", tabindex: 0, "aria-label": "Spans" }, this.#sheet);

  set(spans, folded) {
    [this.spans, this.#folded] = [spans, folded];
    this.#made.clear();
    this.#sheet.replaceChildren();
    setStyle(this.#sheet, { height: `${spans.length * ROW_HEIGHT}px` });
  }

  get perPage() {
    return Math.max(Math.floor(this.element.clientHeight / ROW_HEIGHT), 1);
  }

  get isAtEnd() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    return clientHeight > 0 && scrollHeight - scrollTop - clientHeight < ROW_HEIGHT;
  }

  /** The places of the first row in sight and of the one after the last. */
  inSight() {
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    return [first, Math.min(first + this.perPage + 2, this.spans.length)];
  }

  at(clientY) {
    return this.spans[Math.floor((clientY - this.#sheet.getBoundingClientRect().top) / ROW_HEIGHT)];
  }

  reveal(span, { centred = false } = {}) {
    const top = this.spans.indexOf(span) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.element;
    if (top < 0 || (top >= scrollTop && top + ROW_HEIGHT <= scrollTop + clientHeight)) return;
    if (centred) this.element.scrollTop = top - clientHeight / 2;
    else this.element.scrollTop = top < scrollTop ? top : top + ROW_HEIGHT - clientHeight;
  }

  draw([first, end], timeline, window, selected) {
    const [from, to] = [
      Math.max(first - SPARE_ROWS, 0),
      Math.min(end + SPARE_ROWS, this.spans.length),
    ];
    for (const [place, made] of this.#made) {
      if (place >= from && place < to) continue;
      made.element.remove();
      this.#made.delete(place);
    }
    const look = `${window.from} ${window.to} ${window.width}`;
    for (let place = to - 1; place >= from; place -= 1) {
      const span = this.spans[place];
      const made = this.#made.get(place) ?? this.#make(place);
      if (made.look !== look) paint(made.element, span, timeline, window);
      made.look = look;
      made.element.ariaSelected = span === selected;
    }
    if (selected) this.element.setAttribute("aria-activedescendant", rowId(selected));
    else this.element.removeAttribute("aria-activedescendant");
  }

  #make(place) {
    const span = this.spans[place];
    const made = { element: row(span, this.#folded.has(span.id)) };
    setStyle(made.element, { top: `${place * ROW_HEIGHT}px` });
    this.#sheet.insertBefore(made.element, this.#made.get(place + 1)?.element ?? null);
    this.#made.set(place, made);
    return made;
  }
}
