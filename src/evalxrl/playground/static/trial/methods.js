// A form for each granted method, the calls left, and what each call returned.

import { choice, html, set, write } from "../dom.js";
import { fill } from "../words.js";
import { completion } from "./completion.js";
import { markdown, texts } from "./texts.js";

let fields = 0;

function field({ name, description, choices, numeric, default: usual }, names, preset = "") {
  const id = `field-${fields++}`;
  const attributes = { id, name, "aria-describedby": `${id}-hint` };
  const option = (value) =>
    html("option", { value: value === String(usual) ? "" : value }, String(value));
  const box = choices.length
    ? html("select", attributes, usual === null && html("option"), choices.map(option))
    : html("input", attributes, { placeholder: usual ?? "", autocomplete: "off" });
  box.value = preset;
  const offered = { action: names.ACTION, features: names.FEATURE }[name];
  const offer = (line) => {
    const [typed] = line.match(/[A-Za-z_]\w*$/) ?? [""];
    const isName = typed.length > 3 || (typed && !/^(and?|or|not?|abs)$/.test(typed));
    const every = isName ? [...names.FEATURE, ...names.ACTION] : [];
    return { typed, names: offered ?? every, after: "" };
  };
  return html(
    "div.field",
    html("label", { for: id }, name),
    box,
    !choices.length && !numeric && completion(box, texts.names, offer),
    html("span.hint", { id: `${id}-hint`, lang: "en" }, texts.parameters[name] ?? description),
  );
}

function methodForm(method, names, presets, explain) {
  const group = (numeric) =>
    html(
      "div.fields",
      method.fields
        .filter((each) => each.numeric === numeric)
        .map((each) => field(each, names, presets?.[each.name])),
    );
  const onsubmit = (event) => {
    event.preventDefault();
    const filled = [...new FormData(event.target)].filter(([, value]) => value.trim());
    explain(method.id, Object.fromEntries(filled));
  };
  const numbers = group(true);
  return html(
    "form",
    { onsubmit },
    html("details", html("summary", fill(texts.readme, method)), markdown(method.readme)),
    group(false),
    numbers.hasChildNodes() && html("details", html("summary", texts.moreParameters), numbers),
    html("button.primary", fill(texts.run, method)),
  );
}

/** It fits the page. Pressed, it has its full size and scrolls. */
function figure(png, index) {
  const alt = fill(texts.figure, { n: index + 1 });
  const onclick = () => set(button, { "aria-pressed": button.ariaPressed !== "true" });
  const picture = html("img", { src: `data:image/png;base64,${png}`, alt });
  const button = html("button", { onclick, "aria-pressed": false, title: texts.enlarge }, picture);
  return html("div.figure", button);
}

/** A text that ends in CSV gets a table, since rows that wrap cannot be matched to their header. */
function output(text) {
  const lines = text.trimEnd().split("\n");
  const width = (line) => (line.includes(", ") ? 0 : line.split(",").length);
  const columns = width(lines.at(-1));
  const start = lines.findLastIndex((line) => width(line) !== columns) + 1;
  if (columns < 3 || lines.length - start < 2) return [html("pre", { lang: "en" }, text)];
  const row = (tag, line) =>
    html(
      "tr",
      line.split(",").map((cell) => html(tag, cell)),
    );
  const rows = lines.slice(start + 1).map((line) => row("td", line));
  const table = html("table", html("thead", row("th", lines[start])), html("tbody", rows));
  return [
    start > 0 && html("pre", { lang: "en" }, lines.slice(0, start).join("\n")),
    html("div.csv", { lang: "en", tabindex: 0 }, table),
  ];
}

function answer({ method, parameters, text, figures }, index) {
  const settings = Object.entries(parameters).map(([name, value]) => `${name}=${value}`);
  return html(
    "div.answer",
    { tabindex: -1 },
    html(
      "h4",
      fill(texts.call, { n: index + 1 }),
      " ",
      html("code", [method, ...settings].join(" ")),
    ),
    output(text),
    figures.map(figure),
  );
}

export class Methods {
  /** `explain(method, parameters)` makes a call. */
  constructor({ methods, names }, presets, explain) {
    const call = (...request) => this.isReady && explain(...request);
    this.forms = methods.map((method) => methodForm(method, names, presets[method.id], call));
    const pick = (id) => this.forms.forEach((form, i) => (form.hidden = methods[i].id !== id));
    const options = methods.map(({ id }) => [id, id]);
    pick(methods[0]?.id);
    this.left = html("p.left", { role: "status" });
    this.refusal = html("p.problem", { role: "alert", lang: "en" });
    this.answers = html("div.answers");
    this.node = html(
      "div.card.methods",
      html("div.heading", html("h3", { tabindex: -1 }, texts.explain), this.left),
      methods.length > 1 && choice(texts.method, options, methods[0].id, pick),
      methods.length ? this.forms : html("p", texts.noMethod),
      this.refusal,
      this.answers,
    );
  }

  update({ calls, left }, explaining) {
    const [hasWaited, last] = [this.explaining, calls.at(-1)];
    Object.assign(this, { explaining, isReady: left > 0 && !explaining });
    if (this.forms.length)
      write(this.left, explaining ? texts.running : fill(texts.left, { left }));
    write(this.refusal, last && !last.charged && !explaining ? last.text : "");
    // Not `disabled`, which would throw the keyboard's focus back to the top of the page.
    for (const form of this.forms) set(form.lastChild, { "aria-disabled": !this.isReady });
    const shown = this.answers.children.length;
    const fresh = calls.filter((call) => call.charged).slice(shown);
    this.answers.append(...fresh.map((call, i) => answer(call, shown + i)));
    // Somebody who has gone on to write repairs meanwhile is left there.
    if (hasWaited && fresh.length && this.node.contains(document.activeElement))
      this.answers.lastChild.focus();
  }
}
