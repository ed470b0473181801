// Builds elements. Strings become text nodes, never markup, so nothing from a URL can run.

function build(node, classes, parts) {
  if (classes.length) node.classList.add(...classes);
  for (const part of parts.flat()) {
    if (part?.constructor === Object) set(node, part);
    else if (part || part === 0) node.append(part);
  }
  return node;
}

export function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value === undefined) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  }
  return node;
}

/** `html("p.note", {id: "a"}, "text", child)` */
export function html(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export const rect = (name, x, y, width, height, rx = 0) =>
  svg(`rect.${name}`, { x, y, width, height, rx });
export const circle = (name, cx, cy, r) => svg(`circle.${name}`, { cx, cy, r });
export const path = (name, d) => svg(`path.${name}`, { d });
export const label = (name, x, y, text) => svg(`text.${name}`, { x, y }, text);
export const group = (x, y, ...parts) => svg("g", { transform: `translate(${x} ${y})` }, ...parts);

export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A row of buttons of which at most one is pressed. `options` holds [value, caption] pairs. */
export function choice(title, options, chosen, onChoose) {
  const press = (value) =>
    buttons.forEach((button, i) => set(button, { "aria-pressed": options[i][0] === value }));
  const buttons = options.map(([value, caption]) =>
    html("button", { value, onclick: () => (press(value), onChoose(value)) }, caption),
  );
  press(chosen);
  return html("div.choice", { role: "group", "aria-label": title }, buttons);
}

export function whenSeen(node, onChange) {
  new IntersectionObserver((entries) => onChange(entries.at(-1).isIntersecting)).observe(node);
}

export const sleep = (duration) => new Promise((resolve) => setTimeout(resolve, duration));

export const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)").matches;

export function animate(node, keyframes, duration, options = {}) {
  return node.animate(keyframes, { duration: prefersStillness ? 0 : duration, ...options });
}
