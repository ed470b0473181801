// After the end: the score, what each repair earned, and the faults that were there.

import { html } from "../dom.js";
import { fill, number, signed } from "../words.js";
import { texts } from "./texts.js";

const bar = (value) => html("meter", { value, "aria-hidden": true });

export function scoreLine({ score }, caption = texts.score) {
  return html("p.score", html("b", number(score)), html("span", caption), bar(score));
}

function table(headings, rows) {
  const head = html(
    "tr",
    headings.map((text) => html("th", { scope: "col" }, text)),
  );
  const body = rows.map((cells) =>
    html(
      "tr",
      cells.map((cell) => html("td", cell)),
    ),
  );
  return html("table", html("thead", head), html("tbody", body));
}

function fault({ kind, description, repair, credit }) {
  const [name, meaning] = texts.kinds[kind] ?? [kind];
  const told = [
    html("strong", name),
    " · ",
    meaning ?? description,
    html("br"),
    html("code", repair),
  ];
  return [told, [number(credit), bar(credit)]];
}

export function resultCard(result, title) {
  if (!result) return html("div.card.outcomes", html("p", { role: "status" }, texts.judging));
  const repairs = result.repairs.map(({ line, earned }) => [html("code", line), signed(earned)]);
  return html(
    "div.card.outcomes",
    html("h3", title),
    scoreLine(result),
    html("p", fill(texts.performance, result)),
    html("h4", texts.yourRepairs),
    html("p.hint", repairs.length ? texts.earnedMeans : texts.noRepairs),
    repairs.length > 0 && table([texts.repair, texts.earned], repairs),
    html("h4", texts.faults),
    html("p.hint", texts.creditMeans),
    table([texts.fault, texts.credit], result.faults.map(fault)),
  );
}
