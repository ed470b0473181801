// Completes names in a text box. Arrows choose, Enter or Tab takes, Escape lets go, and
// Ctrl+Space chooses where nothing has been typed yet.

import { html, set } from "../dom.js";

const MOST_SHOWN = 60;
let lists = 0;

/** Those that start with the letters typed, then those that contain them. */
function matching(names, typed) {
  const place = (name) => name.toLowerCase().indexOf(typed.toLowerCase());
  const inside = names.filter((name) => place(name) > 0);
  return [...names.filter((name) => place(name) === 0), ...inside].slice(0, MOST_SHOWN);
}

/** `offer(line)` is given the line up to the caret, and returns `{typed, names, after}`. */
export function completion(box, title, offer) {
  const id = `completions-${lists++}`;
  const list = html("div.completions", { id, role: "listbox", "aria-label": title, tabindex: -1 });
  let [offered, names, active] = [undefined, [], -1];

  function mark(index) {
    active = index;
    [...list.children].forEach((option, i) => set(option, { "aria-selected": i === active }));
    set(box, { "aria-activedescendant": list.children[active]?.id });
    if (active >= 0) list.scrollTop = list.children[active].offsetTop - list.clientHeight / 2;
  }

  function refresh(isTyping) {
    offered = offer(box.value.slice(0, box.selectionStart).split("\n").at(-1));
    names = matching(offered.names, offered.typed);
    const option = (name, i) =>
      html("span", { id: `${id}-${i}`, role: "option", onclick: () => take(name) }, name);
    list.replaceChildren(...names.map(option));
    const isUnfinished = offered.typed && names.length && !names.includes(offered.typed);
    mark(isTyping && isUnfinished ? 0 : -1);
  }

  function take(name) {
    const caret = box.selectionStart;
    const rest = box.value.slice(caret).match(/^\w*/)[0];
    box.focus();
    box.setRangeText(
      name + offered.after,
      caret - offered.typed.length,
      caret + rest.length,
      "end",
    );
    box.dispatchEvent(new Event("input"));
    mark(-1);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.ctrlKey && event.key === " " && names.length) mark(0);
    else if (active < 0 || event.shiftKey || event.isComposing) return;
    else if (step) mark((active + step + names.length) % names.length);
    else if (event.key === "Enter" || event.key === "Tab") take(names[active]);
    else if (event.key === "Escape") mark(-1);
    else return;
    event.preventDefault();
  }

  const movesCaret = ({ key }) => /^(Arrow(Left|Right)|Home|End)$/.test(key) || active < 0;
  set(box, {
    "aria-autocomplete": "list",
    "aria-controls": id,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    oninput: () => refresh(true),
    onclick: () => refresh(false),
    onfocus: () => refresh(false),
    onkeydown: onKey,
    onkeyup: (event) => movesCaret(event) && refresh(false),
  });
  set(list, { onmousedown: (event) => event.preventDefault() }); // The box keeps its caret.
  refresh(false);
  return list;
}
