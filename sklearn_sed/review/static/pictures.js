// Loading views and spectrograms, and loading the next ones ahead of time.
import { decode } from "./plot.js";
import { ask } from "./server.js";
import { boxOf, clamp } from "./shared.js";

const KEPT = 40;
const loaded = new Map(); // promises, oldest first
let plan = null; // the latest list to load ahead

// A browser that shrinks a picture leaves out columns, so ask for no more than the screen has.
export async function pictureOf({ filename }, { start, stop, top, window }, isTile = false) {
  const width = isTile ? Math.min(innerWidth / 2.4, 300) : innerWidth * (innerWidth > 860 ? 0.55 : 0.7);
  const columns = clamp(Math.round(width * devicePixelRatio), 100, isTile ? 400 : 1000);
  const rows = isTile ? 120 : null;
  return decode(await ask("picture", { filename, start, stop, top, window, columns, rows }));
}

// Return a view of another length and top around a time, with a window to suit it.
export function resize(view, centre, length, top = view.top) {
  length = Math.min(Math.max(length, 20 / view.nyquist), view.duration, view.longest);
  top = clamp(top, view.nyquist / 1000 + 0.1, view.nyquist);
  const start = clamp(centre - length / 2, 0, view.duration - length);
  const window = view.window * Math.sqrt((length / (view.stop - view.start)) * (view.top / top));
  return { ...view, start, stop: start + length, top, window };
}

async function fetchView(item, isTile) {
  let view = await ask(item.index === null ? `verdicts/${item.verdict.id}/frame` : `frames/${item.index}`);
  const { onset, offset } = boxOf(item);
  const tileLength = Math.max(1.6 * (offset - onset), 0.4 * (view.stop - view.start));
  if (isTile) view = resize(view, (onset + offset) / 2, tileLength);
  return { view, picture: await pictureOf(item, view, isTile) };
}

// Resolves to { view, picture }, or to { error } if the recording can't be read.
export function load(item, isTile = false) {
  const key = JSON.stringify([item.index, item.filename, boxOf(item), isTile]);
  if (!loaded.has(key)) {
    const failed = (error) => {
      loaded.delete(key);
      return { error };
    };
    loaded.set(key, fetchView(item, isTile).catch(failed));
    if (loaded.size > KEPT) loaded.delete(loaded.keys().next().value);
  }
  return loaded.get(key);
}

// One at a time, so that a verdict never waits behind them.
export async function loadAhead(items, isTile) {
  plan = items;
  for (const item of items) if (plan === items) await load(item, isTile);
}
