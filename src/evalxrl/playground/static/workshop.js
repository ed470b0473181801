// Edit the world or the reward, and see at once what the best policy for it would do.

import { Dial } from "./dial.js";
import { html, set, whenSeen, write } from "./dom.js";
import { Editor } from "./editor.js";
import { badge, formula } from "./formula.js";
import { Screen } from "./screen.js";
import { ask, coalesced } from "./server.js";
import { complaint, fill, words } from "./words.js";

const SETTLE = 250; // Milliseconds without an edit before the sliders are mapped again.
const UNDRAWABLE = ["size", "mark", "piece", "request", "too_long"];

export class Workshop {
  /** `onAccepted` gets each scene that the server finds possible. */
  constructor(chapter, store, onAccepted, actions) {
    Object.assign(this, { chapter, store, onAccepted });
    this.screen = new Screen(chapter);
    const stage = this.screen.stage.makeInspectable();
    const editor =
      chapter.pieces && new Editor(chapter, stage, (layout) => store.update({ layout }));
    this.dials = [...Object.keys(chapter.sliders), "seed"].map(
      (name) => new Dial(chapter, store, name),
    );
    this.verdict = html("div.verdict", { role: "status" });
    [this.problem, this.reward] = [html("p.problem", { role: "alert" }), html("div")];
    const restore = html(
      "button",
      { onclick: () => store.update(chapter.original) },
      words.restore,
    );
    const keys = ["hack", "intended", "other"].map((kind) =>
      html("span", html(`i.${kind}`), words.kinds[kind]),
    );
    this.node = html(
      "div.card.workshop",
      html(
        "div.pair",
        html(
          "div.agent0",
          html("h4", words.bestPolicy),
          this.screen.node,
          editor.node,
          // Below the grid, which would otherwise move under the pointer as they change in height.
          html("div.finding", this.problem, this.verdict),
        ),
        html(
          "div",
          html("h4", words.yours),
          this.reward,
          this.dials.map((dial) => dial.node),
          html("div.legend", keys),
        ),
      ),
      html("div.controls.foot", actions, restore),
    );
    this.check = coalesced((isStale) => this.audit(isStale));
    store.listen(() => this.edited());
    whenSeen(this.node, (seen) => (this.isSeen = seen) && this.mapSoon());
    this.edited();
  }

  edited() {
    this.mapping?.abort();
    [this.mapping, this.accepted] = [];
    set(this.node, { "aria-busy": true });
    this.check();
  }

  /** The scene as it is edited now, once the server has seen it. Nothing, if it was refused. */
  async settled() {
    if (!this.accepted) await this.check();
    return this.accepted;
  }

  async audit(isStale) {
    const scene = { chapter: this.chapter.id, values: this.store.values };
    const answer = await ask("verdict", scene);
    const { error } = answer;
    const isPlaced = this.dials.map((dial) => dial.complain(error)).includes(true);
    write(this.problem, error && !isPlaced ? complaint(error) : "");
    if (isStale() && this.chapter.pieces && scene.values.layout !== this.store.get("layout"))
      return;
    if (error) this.refuse(error, scene.values);
    else this.show(answer, scene.values);
    if (isStale()) return;
    set(this.node, { "aria-busy": false });
    this.accepted = error ? undefined : scene;
    // What lies above changes in height with the scene, and the grid must stay where it is.
    const { top } = this.node.getBoundingClientRect();
    this.onAccepted(this.accepted);
    if (this.isSeen) scrollBy(0, this.node.getBoundingClientRect().top - top);
    this.mapSoon();
  }

  refuse(error, values) {
    this.verdict.replaceChildren();
    this.screen.stop();
    this.screen.stage.showValues([], []);
    if (error.field === "layout" && !UNDRAWABLE.includes(error.code))
      this.screen.stage.setScene(values);
  }

  show({ behaviour, episode, states, q, ...figures }, values) {
    this.reward.replaceChildren(formula(this.chapter, values));
    this.verdict.replaceChildren(
      badge(this.chapter, behaviour),
      html("p", fill(words.figures, figures)),
    );
    this.screen.stage.setScene(values);
    this.screen.stage.showValues(states, q);
    this.screen.loop(episode);
  }

  mapSoon() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.map(), SETTLE);
  }

  async map() {
    if (!this.accepted || !this.isSeen || this.mapping) return;
    const { signal } = (this.mapping = new AbortController());
    for (const dial of this.dials.filter(({ limits }) => limits)) {
      const bands = await ask("bands", { ...this.accepted, slider: dial.name }, signal);
      if (signal.aborted) return;
      if (!bands.error) dial.showBands(bands);
    }
  }
}
