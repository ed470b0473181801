// The repair editor. The server keeps the draft, and checks it with the world's own parser.

import { html, write } from "../dom.js";
import { coalesced } from "../server.js";
import { fill } from "../words.js";
import { completion } from "./completion.js";
import { texts } from "./texts.js";

const LEAST_ROWS = 6;
const PAUSE = 150; // Milliseconds after a key, before the draft is sent.

const isRepair = (line) => /^\s*[^\s#]/.test(line);

/** What may come next in a line, by the forms that the world's rules give. */
function offerFor({ forms, names }) {
  const patterns = forms.map((form) => form.split(" "));
  return (line) => {
    const words = line.trimStart().split(/\s+/);
    const typed = words.pop();
    const offer = (candidates) => ({ typed, names: candidates, after: " " });
    if (!words.length) return offer([...new Set(patterns.map(([verb]) => verb))]);
    const pattern = patterns.find(([verb]) => verb === words[0].toLowerCase()) ?? [];
    if (pattern.at(-1) === "CONDITION" && words.length >= pattern.length - 1) {
      if (/^(when|and)$/i.test(words.at(-1))) return offer(names.FEATURE);
      return offer(names.FEATURE.includes(words.at(-1)) ? ["<", ">"] : afterNumber(words.at(-1)));
    }
    const next = pattern[words.length] ?? "";
    if (/^[a-z]+$/.test(next)) return offer([next]);
    return offer(names[next] ?? (typed ? names["*"] : []));
  };
}

const afterNumber = (word) => (/\d$/.test(word) ? ["and"] : []);

export class RepairEditor {
  /** `check(text)` asks the server, and `submit(text)` hands the list in. Until the server has a
   * draft, the tab keeps it under `key`. */
  constructor(trial, key, check, submit) {
    this.box = html("textarea", { "aria-label": texts.repairs, wrap: "off", maxlength: 20000 });
    this.box.value = sessionStorage.getItem(key) ?? trial.draft;
    this.marks = html("div.marks", { "aria-hidden": true });
    this.problems = html("ul.problems", { lang: "en" });
    this.status = html("p.hint", { role: "status" });
    this.question = html("p");
    this.button = html("button.primary", { onclick: () => this.confirm() }, texts.submit);
    const answer = (isFinal) => () => (this.dialog.close(), isFinal && submit(this.box.value));
    this.dialog = html(
      "dialog",
      { "aria-label": texts.submit },
      this.question,
      html(
        "div.controls",
        html("button", { onclick: answer(false) }, texts.goBack),
        html("button.primary", { onclick: answer(true) }, texts.submitFinally),
      ),
    );
    this.node = html(
      "div.card.repairs",
      html("h3", { tabindex: -1 }, texts.repairs),
      html(
        "p.forms",
        trial.forms.map((form) => html("code", form)),
      ),
      html("div.lines", this.marks, this.box),
      completion(this.box, texts.names, offerFor(trial)),
      html("p.hint", texts.keys),
      this.problems,
      html("div.controls", this.status, this.button),
      this.dialog,
    );
    this.save = coalesced(async () => {
      const text = this.box.value;
      const { problems } = await check(text);
      if (!problems || text !== this.box.value) return;
      sessionStorage.removeItem(key);
      this.show(problems);
    });
    this.box.addEventListener("input", () => {
      sessionStorage.setItem(key, this.box.value);
      this.resize();
      this.saveIn(PAUSE, texts.saving);
    });
    this.resize();
    this.saveIn(0, "");
  }

  get lines() {
    return this.box.value.split("\n");
  }

  resize() {
    this.box.rows = Math.max(LEAST_ROWS, this.lines.length + 1);
  }

  saveIn(delay, status) {
    write(this.status, status);
    clearTimeout(this.timer);
    this.timer = setTimeout(this.save, delay);
  }

  show(problems) {
    const mark = (line, i) =>
      problems[i] ? html("b.wrong", `${i + 1} ✗`) : html("b", isRepair(line) && `${i + 1} ✓`);
    const wrong = problems.filter(Boolean);
    this.marks.replaceChildren(...this.lines.map(mark));
    this.problems.replaceChildren(...wrong.map((text) => html("li.problem", text)));
    const good = this.lines.filter((line, i) => isRepair(line) && !problems[i]).length;
    write(
      this.status,
      fill(wrong.length ? texts.savedWrong : texts.saved, { good, wrong: wrong.length }),
    );
  }

  confirm() {
    write(this.question, fill(texts.sure, { count: this.lines.filter(isRepair).length }));
    this.dialog.showModal();
  }
}
