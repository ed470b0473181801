// The page of a private link: one trial, or a participant's share of a study.

import { html, set } from "../dom.js";
import { outage } from "../server.js";
import { fill } from "../words.js";
import { resultCard } from "./results.js";
import { markdown, texts } from "./texts.js";
import { Visit } from "./visit.js";

/** In a study, the first trial is for practice. */
function nameOf(position, length) {
  if (length === 1) return "Frozen trial";
  return position === 1 ? "Practice trial" : `Trial ${position - 1} of ${length - 1}`;
}

/** Each of the task's sections can be folded away once it has been read. */
function task({ trial, position, length }) {
  const text = markdown(trial.task);
  let section;
  for (const node of [...text.children]) {
    if (node.tagName === "H2") {
      section = html("details", { open: "" }, html("summary", node.textContent));
      node.replaceWith(section);
    } else section?.append(node);
  }
  set(text.querySelector("h1"), { tabindex: -1 });
  return html("div.card", html("p.kicker", nameOf(position, length)), text);
}

function screen(title, ...parts) {
  return html("div.card.rest", html("h1", { tabindex: -1 }, title), ...parts);
}

function rest({ position, length, interlude, results }) {
  const begin = (caption) => html("button.primary", { onclick: () => visit.act("begin") }, caption);
  const cards = results.map((result, i) =>
    resultCard(
      result,
      [length > 1 && nameOf(i + 1, length), result?.title].filter(Boolean).join(": "),
    ),
  );
  if (!interlude && length === 1) return [screen("Your repairs are submitted"), ...cards];
  if (!interlude) return [screen("Thank you", html("p", END)), ...cards];
  if (position === 0) {
    const notes = html("p.hint", fill(BEFORE, { trials: length - 1 }));
    const text = markdown(interlude.consent, "");
    return [screen("Before you begin", text, notes, begin("I agree, and begin the practice"))];
  }
  const next = begin(`Begin ${nameOf(position + 1, length).toLowerCase()}`);
  return [screen(`${nameOf(position, length)} is submitted`, html("p", BETWEEN), next), ...cards];
}

const BEFORE =
  "Trials after the practice: {trials}. If you do not agree, close this page: nothing has been " +
  "recorded about you.";
const BETWEEN =
  "You can take a break here, and come back by the same link. Your scores come after the last trial.";
const END =
  "All your trials are stored, and you can close this page. Others may meet the same agents, so " +
  "please keep what follows to yourself.";

function jump(caption, selector) {
  const onclick = () => {
    const target = visit.body.querySelector(selector);
    target.scrollIntoView();
    target.focus({ preventScroll: true });
  };
  return html("button.quiet", { onclick }, caption);
}

const visit = new Visit(location.pathname.split("/").at(-1), { task, rest });
const jumps = [
  jump("Task", "h1"),
  jump(texts.explain, ".methods h3"),
  jump(texts.repairs, ".repairs textarea"),
];
document.title = "Frozen trial · evalxrl";
document.body.append(
  html("header.bar.jumps", html("span.brand", "evalxrl"), html("nav", jumps), outage),
  html("main", visit.node),
);
visit.act("state");
