// Keeps the reader's place over a reload. The browser's own way counts pixels, which fails when
// the language changes or the fourth chapter arrives late.

const KEY = "place";
const BAR = 64; // Pixels hidden under the top bar.

const blocks = () => [...document.querySelectorAll("main :is(.prose, .card)")];

function save() {
  const boxes = blocks().map((block) => block.getBoundingClientRect());
  const index = boxes.findIndex(({ bottom }) => bottom > BAR);
  if (index < 0) return;
  const share = (BAR - boxes[index].top) / boxes[index].height;
  sessionStorage.setItem(KEY, JSON.stringify({ index, share }));
}

/** Call it once the page is whole. Returns whether there was a place to go back to. */
export function keepPlace() {
  const { index, share } = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
  sessionStorage.removeItem(KEY);
  history.scrollRestoration = "manual";
  addEventListener("pagehide", save);
  // A link that is opened in this tab also reloads it, but may name a place of its own.
  addEventListener("hashchange", () => {
    if (new URLSearchParams(location.hash.slice(1)).has("at"))
      removeEventListener("pagehide", save);
  });
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  const box = isReturn && blocks()[index]?.getBoundingClientRect();
  if (box) scrollBy(0, box.top + share * box.height - BAR);
  return Boolean(box);
}
