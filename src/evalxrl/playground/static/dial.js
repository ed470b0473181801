// One number of a scene: a slider, a box to type in, and a strip that maps the slider's behaviours.

import { html, set, write } from "./dom.js";
import { kindOf } from "./formula.js";
import { complaint, fill, number, readNumber, words } from "./words.js";

export class Dial {
  crossings = [];

  constructor(chapter, store, name) {
    Object.assign(this, { chapter, store, name, limits: chapter.sliders[name] });
    const [id, title] = [store.prefix + name, words.names[name]];
    const onchange = () => store.update({ [name]: readNumber(this.box.value) });
    this.box = html("input", { id, name, autocomplete: "off", onchange });
    this.problem = html("p.problem", { role: "alert" });
    this.node = html("div.dial", html("label", { for: id }, title), this.box);
    if (this.limits) {
      const { low: min, high: max, step } = this.limits;
      this.slider = html("input", {
        type: "range",
        min,
        max,
        step,
        "aria-label": title,
        oninput: () => store.update({ [name]: this.slider.valueAsNumber }),
      });
      [this.strip, this.edges] = [html("div.strip"), html("div.edges")];
      this.node.append(html("div.track", this.strip, this.slider), this.edges);
    }
    this.node.append(this.problem);
    store.listen(() => this.refresh());
    this.refresh();
  }

  refresh() {
    const value = this.store.get(this.name);
    if (!Number.isFinite(value)) return;
    this.box.value = String(value).replace(".", words.decimal).replace("-", "−");
    if (this.slider) this.slider.value = value;
    this.aimCrossings();
  }

  /** Whether the error was this dial's. */
  complain(error) {
    const isMine = error?.field === this.name;
    write(this.problem, isMine ? complaint(error) : "");
    set(this.box, { "aria-invalid": isMine });
    return isMine;
  }

  showBands(bands) {
    const signature = JSON.stringify(bands);
    if (signature === this.signature) return;
    this.signature = signature;
    const { low, high, step } = this.limits;
    const { short } = words.chapters[this.chapter.id];
    this.strip.replaceChildren(
      ...bands.map(({ from, to, behaviour }) => {
        const band = html(`span.${kindOf(behaviour)}`);
        band.style.flexGrow = (100 * (to - from + step)) / (high - low);
        return band;
      }),
    );
    this.crossings = bands.slice(1).map(({ from }, i) => {
      const onclick = (event) => this.jump(Number(event.target.value));
      return { below: bands[i].to, above: from, button: html("button.edge", { onclick }) };
    });
    const parts = bands.flatMap((band, i) => [
      ...(i ? [this.crossings[i - 1].button] : []),
      html("span", short[band.behaviour]),
    ]);
    this.edges.replaceChildren(...parts);
    this.aimCrossings();
  }

  /** Each edge between two bands is a button that moves the slider to the far side of it. */
  aimCrossings() {
    for (const { below, above, button } of this.crossings) {
      const value = this.store.get(this.name) < above ? above : below;
      write(set(button, { value, title: fill(words.jump, { value }) }), number(value));
    }
  }

  jump(value) {
    this.store.update({ [this.name]: value });
    this.slider.focus({ preventScroll: true });
  }
}
