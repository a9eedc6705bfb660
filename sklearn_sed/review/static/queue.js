// What is on screen: a place in the queue, a visit to an item outside it, or the last screen.
import { screenChanged } from "./actions.js";
import * as grid from "./grid.js";
import { forgetUnsaved } from "./history.js";
import { drawDone, panels } from "./panels.js";
import { loadAhead } from "./pictures.js";
import * as player from "./player.js";
import { ask } from "./server.js";
import { $, tell } from "./shared.js";
import * as viewer from "./viewer.js";

// `cursor` is the first detection that the queue showed last. A visit leaves it alone.
export const queue = { cursor: null, shown: [], isVisit: false };
let passed = []; // the cursors that were left without a verdict, since the last verdict

export const settings = () => ({
  label: $("queue-label").value,
  order: $("queue-order").value,
  show: $("queue-show").value,
});
const isGrid = () => $("grid-mode").checked;
const isJudging = () => settings().show === "open";

async function display(items, isVisit) {
  player.stop();
  const screen = !items.length ? "done" : isGrid() && !isVisit ? "grid" : "item";
  const preparing = { done: () => drawDone, grid: grid.prepare, item: ([item]) => viewer.prepare(item) };
  const draw = await preparing[screen](items);
  Object.assign(queue, { shown: items, isVisit });
  for (const id in preparing) $(id).hidden = id !== screen;
  viewer.clear();
  grid.clear();
  forgetUnsaved();
  screenChanged();
  drawPosition();
  draw();
  // On a narrow screen, what was tapped may lie far below what it shows.
  if (screen !== "item" || isVisit) $("browse").scrollIntoView({ block: "nearest" });
}

function drawPosition() {
  const { shown, isVisit } = queue;
  const [first, count] = shown[0]?.place ?? [];
  const number = (value) => value.toLocaleString();
  const range = () => number(first) + (shown.length > 1 ? ` to ${number(first + shown.length - 1)}` : "");
  $("position").textContent = count ? `${range()} of ${number(count)}` : "";
  const listed = isVisit ? "verdicts" : $("queue-show").selectedOptions[0].text.toLowerCase();
  $("listed").textContent = count ? listed : "";
  $("back").hidden = !isVisit && isJudging();
}

// Show the page of the queue at (0), after (1) or before (-1) a detection.
export async function go(from, step = 0) {
  const size = isGrid() ? grid.SIZE : 1;
  const items = await ask("next", { ...settings(), from, step, size });
  await display(items.slice(0, size), false);
  queue.cursor = items[0]?.index ?? null;
  loadAhead(items.slice(size), isGrid());
}

export const resume = () => go(queue.cursor);

// Go on after an answer.
export function advance() {
  passed = [];
  return queue.isVisit ? resume() : go(queue.shown.at(-1)?.index, 1);
}

export function restart() {
  passed = [];
  grid.replaceMarks();
  return go(null);
}

// Show an item alone, as it is now. Next and Previous then go through the verdicts.
export async function visit({ index, verdict }) {
  let item = index === null ? { verdict } : await ask(`detections/${index}`);
  if (item.verdict) item = await ask(`verdicts/${item.verdict.id}`);
  await display([item], true);
}

export function back() {
  if (queue.isVisit) return resume();
  $("queue-show").value = "open";
  $("queue-show").dispatchEvent(new Event("change"));
}

async function browse(step) {
  const [{ verdict }] = queue.shown;
  const item = verdict && (await ask(`verdicts/${verdict.id}`, { step }));
  if (item) return display([item], true);
  return verdict && step < 0 ? tell("This is the first verdict.") : resume();
}

export function next() {
  if (queue.isVisit) return browse(1);
  if (queue.cursor !== null) passed.push(queue.cursor);
  return go(queue.shown.at(-1)?.index, 1);
}

// Before the first unjudged detection come the verdicts, the latest first.
export function previous() {
  if (queue.isVisit) return browse(-1);
  if (!isJudging()) return go(queue.cursor, -1);
  if (passed.length) return go(passed.pop());
  const [latest] = panels.overview.recent;
  return latest ? visit(latest) : tell("There is nothing before this one.");
}
