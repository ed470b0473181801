// The chapter "Be the debugger": a small frozen agent with one method, and then with another.

import { html } from "../dom.js";
import { ask } from "../server.js";
import { fill, paragraphs, rich, words } from "../words.js";
import { resultCard, scoreLine } from "./results.js";
import { markdown } from "./texts.js";
import { Visit } from "./visit.js";

const text = words.chapters.debugger;
const TOKEN = "debugger"; // In the tab's storage: a link that is shared must not carry it.
const START = { position: 0, interlude: { methods: Object.keys(text.methods) }, results: [] };

function restart() {
  sessionStorage.removeItem(TOKEN);
  visit.token = null;
  visit.show(START);
}

async function begin(method) {
  visit.token ??= (await ask("trial", {})).token;
  sessionStorage.setItem(TOKEN, visit.token);
  visit.act("begin", { method });
}

function chooser(methods) {
  const option = (id) => {
    const [name, meaning] = text.methods[id];
    return html("button", { value: id, onclick: () => begin(id) }, html("b", name), meaning);
  };
  return html("div.offer", methods.map(option));
}

const nameOf = ({ methods }) => text.methods[methods[0]][0];
const heading = (title) => html("h3", { tabindex: -1 }, title);

/** The benchmark's own task speaks of many more faults, so only its monitoring table is shown. */
function task({ trial, position }) {
  const [name, , advice] = text.methods[trial.methods[0].id];
  const repair = ([form, effect]) => html("tr", html("td", html("code", form)), html("td", effect));
  return html(
    "div.card",
    heading(fill(text.round, { position, name })),
    html("p", rich(advice)),
    html("div.markdown", html("table", html("tbody", text.repairs.map(repair)))),
    html("p.hint", text.rules),
    html(
      "details",
      { open: "" },
      html("summary", text.monitoring),
      html("div.markdown", { lang: "en" }, markdown(trial.task).querySelector("pre")),
    ),
  );
}

function rest({ position, interlude, results }) {
  if (results.includes(null)) return [html("div.card.rest", heading(text.judging))];
  const scores = results.map((result) => scoreLine(result, nameOf(result)));
  if (interlude) {
    const [title, invitation] = text.choose[position];
    const offer = chooser(interlude.methods);
    return [html("div.card.rest", heading(title), scores, html("p", invitation), offer)];
  }
  const again = html("button", { onclick: restart }, text.again);
  return [
    html("div.card.rest", heading(text.both), scores, html("p.hint", text.caveat), again),
    resultCard(results[1], text.answers),
    html("div.prose.lesson", paragraphs(text.lesson)),
  ];
}

const presets = { "decision-tree": { leaves: 6 } }; // Few enough to read.
const visit = new Visit(sessionStorage.getItem(TOKEN), { task, rest, presets, forgotten: restart });

export async function debuggerSection() {
  if (visit.token) await visit.act("state");
  else visit.show(START);
  const head = [html("p.kicker", text.kicker), html("h2", text.title), ...paragraphs(text.story)];
  return html("section", { id: "debugger" }, html("div.prose", head), visit.node);
}
