// Puts the page together: the bar, the opening, the chapters and the close.

import { chapterSection, reveal } from "./chapter.js";
import { choice, html, set } from "./dom.js";
import { keepPlace } from "./place.js";
import { Screen } from "./screen.js";
import { outage } from "./server.js";
import { address, data, settings } from "./state.js";
import { language, paragraphs, rich, words } from "./words.js";

const root = document.documentElement;
const ids = [...data.chapters.map(({ id }) => id), "debugger"];

function go(id) {
  settings.update({ at: id });
  const section = set(document.getElementById(id), { tabindex: -1 });
  reveal(section);
  section.focus({ preventScroll: true });
}

function switchLanguage(lang) {
  settings.update({ lang });
  address();
  location.reload();
}

function switchTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  settings.update({ theme: root.dataset.theme });
}

function bar() {
  const link = (id, i) =>
    html(
      "button.quiet",
      { onclick: () => go(id), "aria-label": words.chapters[id].kicker },
      html("b", i + 1),
      html("span", words.chapters[id].name),
    );
  return html(
    "header.bar",
    html("span.brand", "evalxrl"),
    html("nav", data.recording ? [] : ids.map(link)),
    choice(
      words.language,
      [
        ["en", "EN"],
        ["pt", "PT"],
      ],
      language,
      switchLanguage,
    ),
    html("button.quiet.theme", {
      onclick: switchTheme,
      "aria-label": words.theme,
      title: words.theme,
    }),
    outage,
  );
}

/** The intended behaviour: the hack would give the prediction away. */
function teaser(chapter) {
  const screen = new Screen(chapter);
  screen.loop(chapter.intended);
  return html("figure.agent1", screen.node);
}

function opening() {
  const title = html(
    "div.hero",
    html(
      "div.prose",
      html("h1", words.title),
      html("p.lede", data.recording ? words.recorded : words.lede),
    ),
  );
  return data.recording
    ? [title]
    : [
        title,
        html("div.teasers", data.chapters.map(teaser)),
        html("div.prose.opening", paragraphs(words.opening)),
      ];
}

function close() {
  const { title, before, questions, after } = words.close;
  const list = html(
    "ol.questions",
    questions.map((question) => html("li", rich(question))),
  );
  const credit = html("p.hint", words.credit);
  return html(
    "section",
    html("div.prose", html("h2", title), paragraphs(before), list, paragraphs(after), credit),
  );
}

root.lang = words.locale;
root.dataset.theme = settings.oneOf("theme", ["light", "dark"]);
document.title = `${words.title} · evalxrl`;
document.body.append(bar(), html("main", opening(), data.chapters.map(chapterSection), close()));

// A recording has no server, and so neither this chapter nor its files.
if (!data.recording) {
  const { debuggerSection } = await import("./trial/debugger.js");
  document.querySelector("main").append(await debuggerSection());
}

const target = ids.includes(settings.get("at")) && document.getElementById(settings.get("at"));
const isBack = !data.recording && keepPlace();
if (target && !isBack) reveal(target, "auto");
