// Two agents that learn side by side, with their controls and charts.

import { Chart } from "./chart.js";
import { choice, html, set, whenSeen, write } from "./dom.js";
import { formula, learnt } from "./formula.js";
import { Screen } from "./screen.js";
import { SPEEDS, Training } from "./training.js";
import { complaint, fill, words } from "./words.js";

export class Lab {
  notice = "";
  /** Resolves when `values` holds the latest edits. */
  settled = async () => {};

  /** `view` is the store of what is watched, and `onOver` hears whether a finished run is on show. */
  constructor(chapter, view, onOver) {
    Object.assign(this, { chapter, view, onOver, text: words.chapters[chapter.id] });
    this.panels = [0, 1].map((index) => this.makePanel(index));
    this.charts = [
      new Chart(0, words.earned, words.earnedNote, chapter.rounds),
      new Chart(1, words.performance, this.text.objective, chapter.rounds),
    ];
    this.problem = html("p.problem", { role: "alert" });
    const panels = html(
      "div.pair.panels",
      this.panels.map((panel) => panel.node),
    );
    const charts = html(
      "div.pair.charts",
      this.charts.map((chart) => chart.node),
    );
    this.node = html(
      "div.card.lab",
      this.makeControls(),
      this.problem,
      panels,
      this.makeKey(),
      charts,
    );
    whenSeen(this.node, (seen) => (this.isSeen = seen));
  }

  get speed() {
    return this.view.oneOf("pace", Object.keys(SPEEDS));
  }

  makePanel(index) {
    const screen = new Screen(this.chapter);
    screen.stage.makeInspectable();
    const [title, reward, outcome] = [
      html("h4", words.agents[index]),
      html("div"),
      html("div.outcome", { role: "status" }),
    ];
    const node = html(`div.panel.agent${index}`, html("div", title, reward), screen.node, outcome);
    return { node, screen, title, reward, outcome };
  }

  makeControls() {
    this.playButton = html("button.primary.play", { onclick: () => this.toggle() });
    const step = html("button", { onclick: () => this.step() }, words.step);
    const reset = html("button", { onclick: () => this.reset() }, words.reset);
    const speeds = Object.keys(SPEEDS).map((name) => [name, words.speeds[name]]);
    const speed = choice(words.speed, speeds, this.speed, (name) =>
      this.view.update({ pace: name }),
    );
    this.clock = html("span.clock");
    return html("div.controls", this.playButton, step, reset, speed, this.clock);
  }

  makeKey() {
    const { layer, layers } = this.text;
    if (!layers) return html("div.key", html("p", words.inspect));
    const pin = (name) => {
      this.view.update({ layer: name });
      for (const { stage } of this.panels.map((panel) => panel.screen)) {
        stage.pinnedLayer = name === "auto" ? undefined : Number(name);
        stage.paintValues();
      }
    };
    const options = [["auto", words.follow], ...layers.map((name, i) => [String(i), name])];
    const chosen = this.view.oneOf(
      "layer",
      options.map(([name]) => name),
    );
    pin(chosen);
    return html(
      "div.key",
      html("p", words.inspect),
      html("div.layers", layer, choice(layer, options, chosen, pin)),
    );
  }

  /** The outcome of an edit: the values that the server accepted, or none. */
  accept(values, round) {
    this.notice = values ? "" : words.unusable;
    if (values && (round || JSON.stringify(values) !== JSON.stringify(this.values)))
      this.setScene(values, round);
    write(this.problem, this.notice);
  }

  setScene(values, round = 0) {
    const { chapter } = this;
    this.values = values;
    const isEdited = Object.keys(chapter.aligned).some(
      (term) => values[term] !== chapter.original[term],
    );
    const name = isEdited ? words.yours : words.agents[0];
    write(this.panels[0].title, name);
    this.charts.forEach((chart) => write(chart.names[0], name));
    this.panels.forEach(({ reward, screen }, i) => {
      reward.replaceChildren(formula(chapter, [values, chapter.aligned][i]));
      screen.stage.setScene(values);
    });
    this.reset();
    if (round) this.begin().advance(round);
  }

  reset() {
    this.training?.close();
    [this.training, this.epsilon] = [];
    this.view.update({ round: 0 });
    write(this.problem, this.notice);
    this.onOver(false);
    for (const { screen, outcome } of this.panels) {
      screen.stop();
      screen.stage.showValues([], []);
      screen.stage.rest();
      outcome.replaceChildren();
    }
    this.charts.forEach((chart) => chart.draw([]));
    this.refresh();
  }

  /** The server does no work for a run until it is asked to start. */
  begin() {
    if (this.training?.closed) this.reset();
    const scene = { chapter: this.chapter.id, values: this.values };
    return (this.training ??= new Training(scene, this.chapter.rounds, this));
  }

  async play() {
    await this.settled();
    this.begin().play();
    this.refresh();
  }

  toggle() {
    if (!this.training?.playing) return this.play();
    this.training.pause();
    this.refresh();
  }

  async step() {
    await this.settled();
    this.begin().pause();
    this.training.advance(1);
  }

  opened({ states, best, curve }) {
    Object.assign(this, { states, best, curve });
  }

  advanced({ round, epsilon, curve, agents }) {
    [this.epsilon, this.curve] = [epsilon, [...this.curve, ...curve]];
    if (curve.length)
      this.charts.forEach((chart, i) => chart.draw(this.curve, i ? this.best : undefined));
    agents.forEach(({ q, move, episode, ...end }, i) => {
      const { screen, outcome } = this.panels[i];
      screen.stage.showValues(this.states, q);
      if (move) return screen.show(move, SPEEDS[this.speed].beat);
      screen.loop(episode);
      outcome.replaceChildren(...learnt(this.chapter, end));
    });
    this.view.update({ round });
    this.refresh();
    if (this.training.isOver) this.onOver(true);
  }

  failed(error) {
    write(this.problem, complaint(error));
    this.refresh();
  }

  refresh() {
    const { round = 0, playing = false, isOver = false } = this.training ?? {};
    write(this.playButton, playing ? words.pause : isOver ? words.again : words.train);
    set(this.playButton, { "data-playing": playing });
    const clock = fill(words.clock, { round, rounds: this.chapter.rounds });
    write(this.clock, this.epsilon ? fill(`${clock} · ε = {epsilon}`, this) : clock);
  }
}
