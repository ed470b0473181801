// The page's whole state, kept in the URL's fragment. Only what differs from a default is stored.

export const data = JSON.parse(document.getElementById("data").textContent);

const entries = new URLSearchParams(location.hash.slice(1));
const WRITE_DELAY = 150; // Browsers refuse a flood of history changes.
let timer;

addEventListener("hashchange", () => location.reload());

export function address() {
  timer = clearTimeout(timer);
  history.replaceState(null, "", `#${entries}`);
  return location.href;
}

/** Empty text is no number, although `Number` takes it for zero. */
export const toNumber = (text) => (text.trim() ? Number(text) : NaN);

/** The entries whose names start with `prefix`. A value takes the type of its default. */
export class Store {
  constructor(prefix, defaults) {
    Object.assign(this, { prefix, defaults, listeners: [] });
  }

  get(name) {
    const [text, usual] = [entries.get(this.prefix + name), this.defaults[name]];
    if (text === null) return usual;
    return typeof usual === "number" ? toNumber(text) : text;
  }

  oneOf(name, allowed) {
    return allowed.includes(this.get(name)) ? this.get(name) : this.defaults[name];
  }

  get values() {
    return Object.fromEntries(Object.keys(this.defaults).map((name) => [name, this.get(name)]));
  }

  update(changes) {
    if (Object.entries(changes).every(([name, value]) => value === this.get(name))) return;
    for (const [name, value] of Object.entries(changes)) {
      if (value === this.defaults[name]) entries.delete(this.prefix + name);
      else entries.set(this.prefix + name, value);
    }
    timer ??= setTimeout(address, WRITE_DELAY);
    this.listeners.forEach((listener) => listener());
  }

  listen(listener) {
    this.listeners.push(listener);
  }
}

export const settings = new Store("", { lang: "", theme: "", at: "" });
