// Cells that show a Q-table, and a cursor that mouse, finger and arrow keys all move.

import { group, html, label, path, rect, set, svg, write } from "./dom.js";
import { number } from "./words.js";

const KEYS = { ArrowUp: [-1, 0], ArrowRight: [0, 1], ArrowDown: [1, 0], ArrowLeft: [0, -1] };
const clamp = (value, count) => Math.min(Math.max(value, 0), count - 1);

export class Board {
  /** `glyphs` has a path for each action, and `describe(row, column)` names a cell's state. */
  constructor({ rows, columns, width, height, glyphs, actions, describe }) {
    Object.assign(this, { rows, columns, width, height, glyphs, actions, describe });
    this.cells = Array.from({ length: rows * columns }, (_, i) => this.makeCell(i));
    this.ring = rect("cursor", 1, 1, width - 2, height - 2, 6);
    this.node = svg(
      "g",
      this.cells.map((cell) => cell.node),
    );
    this.tip = html("div.tip", { role: "status" });
    this.at = [0, 0];
  }

  makeCell(index) {
    const { width, height, columns } = this;
    const tint = set(rect("tint", 1, 1, width - 2, height - 2, 5), { "fill-opacity": 0 });
    const [glyph, text] = [path("glyph", ""), label("value", width / 2, height - 5, "")];
    const [x, y] = [(index % columns) * width, Math.floor(index / columns) * height];
    return {
      tint,
      glyph,
      text,
      node: group(x, y, tint, group(width / 2, height * 0.38, glyph), text),
    };
  }

  /** `qAt(row, column)` gives a cell's Q-values, or nothing where the agent cannot be. */
  show(qAt) {
    this.cells.forEach((cell, i) => (cell.q = qAt(Math.floor(i / this.columns), i % this.columns)));
    const values = this.cells.map(({ q }) => (q?.some(Boolean) ? Math.max(...q) : undefined));
    const known = values.filter((value) => value !== undefined);
    const [low, high] = [Math.min(...known), Math.max(...known)];
    this.cells.forEach(({ q, tint, glyph, text }, i) => {
      const [value, blank] = [values[i], values[i] === undefined];
      const strength = blank ? 0 : 0.03 + (0.3 * (value - low)) / (high - low || 1);
      set(tint, { "fill-opacity": strength.toFixed(2) });
      set(glyph, { d: blank ? "" : this.glyphs[q.indexOf(value)] });
      write(text, blank ? "" : number(value, Math.abs(value) < 100 ? 1 : 0));
    });
    if (this.inspecting) this.explain();
  }

  /** The row and column of a point on the screen, which may lie off the board. */
  placeOf({ clientX, clientY }) {
    const point = new DOMPoint(clientX, clientY).matrixTransform(
      this.node.getScreenCTM().inverse(),
    );
    return [Math.floor(point.y / this.height), Math.floor(point.x / this.width)];
  }

  has([row, column]) {
    return row === clamp(row, this.rows) && column === clamp(column, this.columns);
  }

  cellUnder(event) {
    const place = this.placeOf(event);
    return this.has(place) ? place : undefined;
  }

  attach(picture) {
    const follow = (event) => this.inspect(this.cellUnder(event));
    set(picture, {
      tabindex: 0,
      role: "application",
      onpointermove: follow,
      onpointerdown: follow,
      onpointerleave: (event) => event.pointerType === "mouse" && this.inspect(),
      onfocus: () => this.inspect(this.at),
      onblur: () => this.inspect(),
      onkeydown: (event) => this.onKey(event),
    });
  }

  onKey(event) {
    if (event.key === "Escape") this.inspect();
    if (!KEYS[event.key]) return;
    event.preventDefault();
    const [down, right] = KEYS[event.key];
    this.inspect([clamp(this.at[0] + down, this.rows), clamp(this.at[1] + right, this.columns)]);
  }

  inspect(cell) {
    this.inspecting = Boolean(cell);
    this.at = cell ?? this.at;
    const transform = `translate(${this.at[1] * this.width} ${this.at[0] * this.height})`;
    set(this.ring, { transform }).classList.toggle("on", this.inspecting);
    this.explain();
  }

  explain() {
    const [row, column] = this.at;
    const { q } = this.cells[row * this.columns + column];
    if (!this.inspecting) return this.tip.replaceChildren();
    const best = q?.some(Boolean) ? q.indexOf(Math.max(...q)) : -1;
    const line = (value, action) =>
      html(
        action === best ? "div.best" : "div",
        html("span", this.actions[action]),
        number(value, 3),
      );
    this.tip.replaceChildren(html("b", this.describe(row, column)), ...(q ?? []).map(line));
    this.placeTip();
  }

  /** Under the cell, and within the stage's width. */
  placeTip() {
    const [cell, stage] = [this.ring, this.tip.parentNode].map((node) =>
      node.getBoundingClientRect(),
    );
    const left = cell.left - stage.left + (cell.width - this.tip.offsetWidth) / 2;
    this.tip.style.left = `${Math.max(Math.min(left, stage.width - this.tip.offsetWidth), 0)}px`;
    this.tip.style.top = `${cell.bottom - stage.top + 6}px`;
  }
}
