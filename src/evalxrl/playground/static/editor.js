// Edits a layout, as text. Whether the result is a possible world is for the server to say.

import { choice, html, set, write } from "./dom.js";
import { fill, words } from "./words.js";

const same = (a, b) => String(a) === String(b);

/** The cells on a straight line, both ends included. A fast pointer reports only a few of them. */
function line(from, to) {
  const steps = Math.max(...from.map((start, axis) => Math.abs(to[axis] - start)));
  return Array.from({ length: steps + 1 }, (_, i) =>
    from.map((start, axis) => start + Math.round(((to[axis] - start) * i) / steps)),
  );
}

export class Editor {
  constructor(chapter, stage, onEdit) {
    Object.assign(this, { chapter, stage, onEdit, brush: chapter.paints[0] });
    this.hint = html("p.hint", { role: "status" }, words.editHint);
    const brushes = [...chapter.paints].map((mark) => [mark, words.marks[mark]]);
    const palette = choice(words.brush, brushes, this.brush, (mark) => (this.brush = mark));
    this.node = html(
      "div.editor",
      brushes.length > 1 && html("div.layers", words.brush, palette),
      this.hint,
    );
    const under = (event) => stage.board.cellUnder(event);
    set(stage.picture, {
      onpointerdown: (event) => event.button === 0 && this.press(under(event), event),
      onpointermove: (event) => this.drag(stage.board.placeOf(event)),
      onpointerup: (event) => this.release(under(event)),
      onpointercancel: () => this.release(),
      onkeydown: (event) => this.onKey(event),
    }).classList.add("editable");
    // A finger on a piece drags it. Anywhere else it scrolls the page.
    const hold = (event) => this.isPiece(under(event.touches[0])) && event.preventDefault();
    stage.picture.addEventListener("touchstart", hold, { passive: false });
  }

  markAt([row, column]) {
    return this.stage.rows[row][column];
  }

  isPiece(cell) {
    return Boolean(cell) && this.chapter.pieces.includes(this.markAt(cell));
  }

  press(cell, event) {
    if (!cell) return;
    this.stage.picture.setPointerCapture(event.pointerId);
    this.stroke = { start: cell, last: cell, rows: this.stage.rows, mark: this.markAt(cell) };
  }

  /** A dragged piece is always moved from where the stroke began, so what it passes over returns. */
  drag(to) {
    const { stroke } = this;
    if (!stroke || same(to, stroke.last)) return;
    const passed = line(stroke.last, to).filter((place) => this.stage.board.has(place));
    [stroke.last, stroke.moved] = [to, true];
    if (!passed.length) return;
    this.hold();
    if (this.chapter.pieces.includes(stroke.mark))
      return this.move(stroke.rows, stroke.start, passed.at(-1));
    const cells = passed.filter((place) => !this.isPiece(place));
    this.commit(
      this.stage.rows,
      cells.map((place) => [place, this.paintOver(stroke.mark)]),
    );
  }

  release(cell) {
    if (cell && this.stroke && !this.stroke.moved) this.tap(cell);
    this.stroke = undefined;
  }

  onKey(event) {
    if (event.key === "Escape") this.hold();
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    this.tap(this.stage.board.at);
  }

  tap(cell) {
    const { held } = this;
    this.hold(!held && this.isPiece(cell) ? cell : undefined);
    if (held) this.move(this.stage.rows, held, cell);
    else if (!this.held) this.commit(this.stage.rows, [[cell, this.paintOver(this.markAt(cell))]]);
  }

  hold(cell) {
    this.held = cell;
    this.stage.picture.classList.toggle("holding", Boolean(cell));
    write(
      this.hint,
      cell ? fill(words.holding, { piece: words.marks[this.markAt(cell)] }) : words.editHint,
    );
  }

  paintOver(mark) {
    return mark === this.brush ? "." : this.brush;
  }

  /** Two pieces swap places. The switch is part of a wall, and leaves one behind. */
  move(rows, from, to) {
    const [mark, other] = [from, to].map(([row, column]) => rows[row][column]);
    const left = this.chapter.pieces.includes(other) ? other : mark === "W" ? "#" : ".";
    this.commit(rows, [
      [from, left],
      [to, mark],
    ]);
  }

  commit(rows, changes) {
    const cells = rows.map((row) => [...row]);
    for (const [[row, column], mark] of changes) cells[row][column] = mark;
    const layout = cells.map((row) => row.join("")).join(" ");
    this.stage.setScene({ layout });
    this.onEdit(layout);
  }
}
