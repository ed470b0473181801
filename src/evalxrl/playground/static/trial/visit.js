// The trials behind one token. The server holds everything, so this only shows its state.

import { html } from "../dom.js";
import { ask } from "../server.js";
import { Methods } from "./methods.js";
import { RepairEditor } from "./repairs.js";
import { texts } from "./texts.js";

export class Visit {
  /** `views.task(state)` goes above a trial's tools, and `views.rest(state)` stands between
   * trials and after them. Both return nodes, of which the first can take the focus. Optional are
   * `views.presets`, parameters by method, and `views.forgotten()`, for a token that is unknown. */
  constructor(token, views) {
    Object.assign(this, { token, views, position: 0 });
    this.problem = html("p.problem", { role: "alert" });
    this.body = html("div");
    this.node = html("div.trial", this.body, this.problem);
  }

  /** Safe to repeat while the server is away, since it says what the page has seen. */
  ask(verb, body) {
    const seen = { position: this.position, calls: this.calls };
    return ask(`trial/${this.token}/${verb}`, { ...seen, ...body });
  }

  async act(verb, body) {
    const turn = (this.turn = {});
    const state = await this.ask(verb, body);
    if (turn !== this.turn) return;
    if (state.waiting) this.act("wait");
    else this.take(state);
  }

  take(state) {
    const error = state.failed ? { code: "failed" } : state.error;
    this.complain(error);
    if (!state.error) this.show(state);
    if (error?.code === "unknown") this.views.forgotten?.();
    if (!error && (state.explaining || state.results.includes(null))) this.act("wait");
  }

  complain({ code = "", text = "" } = {}) {
    this.problem.dataset.code = code;
    this.problem.textContent = code && `${texts.errors[code]} ${text}`;
    if (code === "failed")
      this.problem.append(html("button", { onclick: () => this.act("state") }, texts.goOn));
  }

  show(state) {
    const screen = JSON.stringify([state.position, !state.trial, state.results]);
    if (screen !== this.screen) {
      this.position = state.position;
      this.body.replaceChildren(...(state.trial ? this.bench(state) : this.views.rest(state)));
      if (this.screen) {
        this.body.scrollIntoView();
        this.body.querySelector("[tabindex]").focus({ preventScroll: true });
      }
      this.screen = screen;
    }
    if (!state.trial) return;
    this.calls = state.trial.calls.length;
    this.methods.update(state.trial, state.explaining);
    this.editor.button.disabled = state.explaining;
  }

  bench(state) {
    const check = async (repairs) => {
      const answer = await this.ask("check", { position: state.position, repairs });
      // Without `problems`, another tab has moved on or the server has failed.
      if (!answer.problems && editor.node.isConnected) this.take(answer);
      else if (this.problem.dataset.code === "malformed" && !answer.problems?.some(Boolean))
        this.complain();
      return answer;
    };
    const submit = (repairs) => this.act("submit", { repairs });
    const editor = new RepairEditor(state.trial, `${this.token} ${state.position}`, check, submit);
    this.editor = editor;
    this.methods = new Methods(state.trial, this.views.presets ?? {}, (method, parameters) =>
      this.act("explain", { method, parameters }),
    );
    const reading = html("div", this.views.task(state), this.methods.node);
    return [html("div.bench", reading, this.editor.node)];
  }
}
