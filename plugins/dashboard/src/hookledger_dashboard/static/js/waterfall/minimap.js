// The whole session in a strip, a lane for each kind of work, with the window marked on it.

import { h, percent, setStyle } from "../dom.js";
import { isFailure } from "../wording.js";

const LANES = { turn: 0, agent: 1, model: 2, tool: 3, command: 3, wait: 4 };
const LANE_COUNT = 5;
const UNMEASURED_ALPHA = 0.4;

export class Minimap {
  #canvas = h("canvas");
  #window = h(".window");
  element = h(".minimap", { "aria-hidden": "true" }, this.#canvas, this.#window);

  paint(spans, timeline) {
    const canvas = this.#canvas;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const colours = new Map(
      [...Object.keys(LANES), "bad"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
    );
    const [lane, scale] = [Math.floor(canvas.height / LANE_COUNT), canvas.width / timeline.length];
    const drawn = spans.filter(
      (span) => span.kind in LANES && !span.wrapper && span.tool_class !== "delegate",
    );
    // Failures go on top, where a thousand neighbours cannot hide them.
    for (const span of drawn.sort((a, b) => isFailure(a.outcome) - isFailure(b.outcome))) {
      const [start, end] = timeline.extent(span);
      pen.fillStyle = colours.get(isFailure(span.outcome) ? "bad" : span.kind);
      pen.globalAlpha = span.evidence === "measured" ? 1 : UNMEASURED_ALPHA;
      pen.fillRect(
        start * scale,
        LANES[span.kind] * lane,
        Math.max((end - start) * scale, devicePixelRatio),
        lane - 2 * devicePixelRatio,
      );
    }
  }

  mark(timeline, { from, to }) {
    const [left, right] = [Math.max(from / timeline.length, 0), Math.min(to / timeline.length, 1)];
    this.#window.hidden = left === 0 && right === 1;
    setStyle(this.#window, { left: percent(left), width: percent(right - left) });
  }
}
