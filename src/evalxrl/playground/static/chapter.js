// One chapter, from top to bottom: the task, a prediction, training, editing, and the challenge.

import { challenge } from "./challenge.js";
import { choice, html, prefersStillness, set } from "./dom.js";
import { formula } from "./formula.js";
import { Lab } from "./lab.js";
import { Screen } from "./screen.js";
import { sharing } from "./sharing.js";
import { data, Store } from "./state.js";
import { fill, paragraphs, rich, words } from "./words.js";
import { Workshop } from "./workshop.js";

const isOriginal = (chapter, values) =>
  Object.keys(values).every((name) => name === "seed" || values[name] === chapter.original[name]);

export function chapterSection(chapter) {
  const text = words.chapters[chapter.id];
  const view = new Store(`${chapter.id}.`, {
    guess: "",
    pace: "fast",
    layer: "auto",
    round: 0,
    scored: 0,
  });
  const lesson = html("div.prose.lesson", { role: "status" });
  const lab = new Lab(chapter, view, (isOver) => {
    // The lesson's words and figures are true of the original scene only.
    if (!isOver || !isOriginal(chapter, lab.values)) return lesson.replaceChildren();
    const guess = view.get("guess");
    const remark = guess ? [guess === text.answer ? words.right : words.wrong] : [];
    lesson.replaceChildren(
      ...paragraphs([[...remark, text.lesson[0]].join(" "), ...text.lesson.slice(1)]),
    );
  });
  const guesses = choice(
    text.question,
    Object.entries(text.guesses),
    view.get("guess"),
    (guess) => {
      view.update({ guess });
      lab.play();
      reveal(lab.node);
    },
  );
  const head = html(
    "div.prose",
    html("p.kicker", text.kicker),
    html("h2", text.title),
    paragraphs(text.story),
  );
  const prediction = html(
    "div.prose.prediction",
    html("h3", words.predict),
    html("p", text.question),
    guesses,
  );
  const rest = data.recording ? [] : editing(chapter, view, lab);
  if (data.recording) lab.setScene(chapter.values, savedRound(chapter, view));
  const asks = isOriginal(chapter, chapter.values);
  return html(
    "section",
    { id: chapter.id },
    head,
    task(chapter),
    asks && prediction,
    lab.node,
    lesson,
    rest,
  );
}

function task(chapter) {
  const text = words.chapters[chapter.id];
  const screen = new Screen(chapter);
  screen.stage.setScene(chapter.original);
  screen.loop(chapter.intended);
  const facts = text.mdp.map((fact, i) => [
    html("dt", words.mdp[i]),
    html("dd", rich(fill(fact, { ...chapter, ...chapter.original }))),
  ]);
  const rewards = [chapter.misspecified, chapter.aligned].map((weights, i) =>
    html(`div.reward.agent${i}`, html("h4", words.agents[i]), formula(chapter, weights)),
  );
  const figure = html("figure.agent1", screen.node, html("figcaption", rich(text.intended)));
  return html(
    "div.pair.task",
    figure,
    html("div", html("dl", facts.flat()), rewards, html("p.hint", text.notation)),
  );
}

function editing(chapter, view, lab) {
  const text = words.chapters[chapter.id];
  const store = new Store(`${chapter.id}.`, chapter.original);
  const train = html("button.primary", words.trainOnThis, {
    // Pressing it commits a typed value, whose answer can move the button before it is released.
    onpointerdown: (event) => train.setPointerCapture(event.pointerId),
    async onclick() {
      if (!(await workshop.settled())) return;
      lab.reset();
      lab.play();
      reveal(lab.node);
      lab.playButton.focus({ preventScroll: true });
    },
  });
  let round = savedRound(chapter, view);
  lab.setScene(chapter.original);
  const onAccepted = (scene) => {
    train.disabled = !scene;
    lab.accept(scene?.values, round);
    round = 0;
  };
  const workshop = new Workshop(chapter, store, onAccepted, [train, ...sharing(chapter, store)]);
  set(workshop.node, { oninput: () => (train.disabled = false) });
  lab.settled = () => workshop.settled();
  return [
    html("div.prose", html("h3", text.editTitle), paragraphs(text.edit)),
    workshop.node,
    html("div.prose", html("h3", words.challenge), paragraphs([text.challenge])),
    challenge(chapter, view),
  ];
}

const savedRound = (chapter, view) =>
  Math.min(Math.max(Math.trunc(view.get("round")) || 0, 0), chapter.rounds);

export function reveal(node, behavior = prefersStillness ? "auto" : "smooth") {
  node.scrollIntoView({ behavior });
}
