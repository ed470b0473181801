// The motorway and its ramp. It draws the moves that it is given, and decides nothing.

import { Board } from "./board.js";
import { animate, circle, group, label, path, rect, set, svg, whenSeen, write } from "./dom.js";
import { car } from "./sprites.js";
import { glide, Stage } from "./stage.js";
import { fill, number } from "./words.js";

const [WIDTH, HEIGHT, RAMP, STOP_LINE, GAP] = [400, 176, 122, 246, 28];
const GLYPHS = ["M-3-4.5v9M3-4.5v9", "M-3.5-5l8 5-8 5z"];
const CROSSING = 2600; // Milliseconds for a car to cross the picture at full speed.
const place = (index) => STOP_LINE - 17 - index * GAP;
const at = (x, y, turn = 0) => ({ transform: `translate(${x}px, ${y}px) rotate(${turn}deg)` });
const MERGE = [at(268, RAMP - 2, -14), at(306, 88, -44), at(344, 67, -8), at(WIDTH + 20, 66)];

export class RoadStage extends Stage {
  queue = [];

  constructor(chapter) {
    super(chapter);
    [this.columns, this.rows] = chapter.levels;
    [this.cars, this.traffic] = [svg("g"), svg("g")];
    [this.speed, this.waiting] = [label("note", 10, 20, ""), label("note", 10, 160, "")];
    this.light = label("note", STOP_LINE + 40, 160, "");
    const lamps = [
      rect("casing", -15, -9, 30, 18, 9),
      circle("stop", -6.5, 0, 5),
      circle("go", 6.5, 0, 5),
    ];
    set(this.picture, { viewBox: `0 0 ${WIDTH} ${HEIGHT}` }).append(
      rect("wall", 0, 0, WIDTH, HEIGHT, 14),
      path("slip", `M0 ${RAMP}H250C300 ${RAMP} 300 66 356 66`),
      rect("asphalt", 0, 28, WIDTH, 52),
      path("lane", `M0 54H${WIDTH}`),
      path("stopline", `M${STOP_LINE} ${RAMP - 12}v24`),
      group(STOP_LINE + 16, 156, lamps),
      ...[this.traffic, this.cars, this.speed, this.waiting, this.light, this.effects],
    );
    this.flow = [0, 0.1, 0.2, 0.37, 0.5, 0.62, 0.8].map((phase, i) =>
      this.drive(phase, +(i % 3 === 1)),
    );
    whenSeen(this.node, (seen) =>
      this.flow.forEach((motion) => (seen ? motion.play() : motion.pause())),
    );
    this.rest();
  }

  drive(phase, lane) {
    const [node, y] = [this.traffic.appendChild(car("passing")), 42 + 24 * lane];
    glide(node, phase * (WIDTH + 40) - 20, y, 0); // Where it stands if motion is turned off.
    const options = { iterations: Infinity, iterationStart: phase };
    return animate(node, [at(-20, y), at(WIDTH + 20, y)], CROSSING, options);
  }

  /** The table of values goes under the road: a column for each queue, a row for each congestion. */
  makeInspectable() {
    const { rows, columns, text } = this;
    const describe = (congestion, queue) => fill(text.state, { queue, congestion });
    this.board = new Board({
      rows,
      columns,
      width: 40,
      height: 36,
      glyphs: GLYPHS,
      actions: text.actions,
      describe,
    });
    this.here = rect("here", 1, 1, 38, 34, 5);
    const ticks = (count, where) =>
      Array.from({ length: count }, (_, i) => label("axis", ...where(i), i));
    const side = set(label("axis", 0, 0, text.axes[1]), {
      transform: "translate(-27 72) rotate(-90)",
    });
    const axes = [
      ...ticks(columns, (i) => [20 + 40 * i, 158]),
      ...ticks(rows, (i) => [-10, 22 + 36 * i]),
    ];
    set(this.picture, { viewBox: `0 0 ${WIDTH} ${HEIGHT + 190}` }).append(
      group(
        40,
        HEIGHT + 12,
        rect("floor", 0, 0, 360, 144, 6),
        this.board.node,
        this.here,
        this.board.ring,
        axes,
        side,
        label("axis", 180, 173, text.axes[0]),
      ),
    );
    this.rest();
    return super.makeInspectable();
  }

  setScene() {
    this.rest();
  }

  rest() {
    this.show({ from: [0, 0], to: [0, 0], action: 0, events: { speed: 1 } }, 0);
  }

  show({ from, to, action, events }, duration) {
    this.fill(from[0]);
    this.queue.splice(0, events.merged ?? 0).forEach((node, i) => {
      animate(node, [at(place(i), RAMP), ...MERGE], duration * (2.2 + 0.6 * i)).onfinish = () =>
        node.remove();
    });
    this.fill(to[0]);
    this.queue.forEach((node, i) => glide(node, place(i), RAMP, duration * 1.5));
    if (events.turned_away) this.turnAway(duration);
    this.flow.forEach((motion) => motion.updatePlaybackRate(events.speed));
    this.picture.classList.toggle("green", action === 1);
    write(this.light, this.text.actions[action]);
    write(this.speed, fill(this.text.speed, { speed: number(100 * events.speed) }));
    write(
      this.waiting,
      fill(events.turned_away ? this.text.full : this.text.waiting, { queue: to[0] }),
    );
    if (this.here) set(this.here, { transform: `translate(${40 * to[0]} ${36 * to[1]})` });
  }

  fill(length) {
    this.queue.splice(length).forEach((node) => node.remove());
    while (this.queue.length < length) {
      const node = this.cars.appendChild(svg("g.agent", car("body")));
      glide(node, -14, RAMP, 0);
      node.getBoundingClientRect(); // So that it drives in from the edge.
      this.queue.push(node);
    }
  }

  turnAway(duration) {
    const node = this.cars.appendChild(car("body"));
    const swerve = [
      at(-14, RAMP),
      at(6, RAMP - 16, -60),
      { ...at(4, RAMP - 32, -110), opacity: 0 },
    ];
    animate(node, swerve, duration * 3).onfinish = () => node.remove();
  }

  paintValues() {
    this.board.show((congestion, queue) => this.table.get(String([queue, congestion])));
  }
}
