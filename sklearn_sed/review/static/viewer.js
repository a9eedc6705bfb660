// One item on screen: its view, and its box as the user has edited it.
import { record } from "./history.js";
import { load, pictureOf, resize } from "./pictures.js";
import * as player from "./player.js";
import { drawAxes, drawOthers, paint, place } from "./plot.js";
import { ask } from "./server.js";
import { $, boxOf, clamp, clock, hertz, isSameItem } from "./shared.js";

// `drawn` is a missed call that is not saved yet. `open` shows an item whose box was clicked.
export const current = { item: null, view: null, picture: null, box: null, drawn: null, open: null };
let fitted = null; // the view and picture with which the item was first shown

export const isMissedCall = (item) => item.verdict?.kind === "added";

export function clear() {
  Object.assign(current, { item: null, view: null, picture: null, box: null });
  keepDrawn(null);
}

// Resolves to a function that puts the item on screen, so that the screen changes all at once.
export async function prepare(item) {
  const { view, picture, error } = await load(item);
  const others = view && (await othersIn(item, view));
  return () => {
    fitted = { view, picture };
    Object.assign(current, { item, view, picture, box: { ...boxOf(item) } });
    const kind = item.verdict?.kind ?? "";
    $("label").textContent = current.box.label;
    $("score").textContent = item.score === null ? "" : `score ${item.score.toFixed(3)}`;
    $("note").textContent = item.note;
    $("verdict").className = kind;
    $("verdict").textContent = kind === "relabelled" ? `relabelled from ${item.box.label}` : kind;
    $("reject").firstChild.textContent = isMissedCall(item) ? "Delete " : "Reject ";
    $("trouble").hidden = !error;
    $("trouble").textContent = error ? `${error.message} Press S to skip it.` : "";
    if (error) return drawBox();
    draw(others);
    player.suggestSpeed(view.speed);
    if ($("autoplay").checked) playView();
  };
}

export const playView = () => player.playView(current.item.filename, current.view, current.box);
export const repaint = () => current.picture && paint($("picture"), current.picture);

async function othersIn(item, { start, stop }) {
  const found = await ask("boxes", { filename: item.filename, start, stop });
  return found.filter((other) => !isSameItem(other, item));
}

function draw(others) {
  repaint();
  drawAxes(current.view);
  drawOthers(others, current.view, current.open);
  drawBox();
  keepDrawn(current.drawn);
}

export async function redrawOthers() {
  if (current.view) drawOthers(await othersIn(current.item, current.view), current.view, current.open);
}

export function keepDrawn(box) {
  current.drawn = box;
  $("drawn").hidden = !box;
  if (box) place($("drawn"), box, current.view);
}

// The fields in which a box differs from another.
export function difference(box, other) {
  return Object.fromEntries(Object.entries(box).filter(([name, value]) => value !== other[name]));
}
export const differs = (box, other) => Object.keys(difference(box, other)).length > 0;

function drawBox() {
  const { item, box, view } = current;
  const length = box.offset - box.onset;
  const parts = [
    item.filename,
    clock(box.onset, 2),
    length < 1 ? `${Number((1000 * length).toPrecision(3))} ms` : `${length.toFixed(2)} s`,
  ];
  if (box.high_frequency) parts.push(`${hertz(box.low_frequency ?? 0)} to ${hertz(box.high_frequency)}`);
  $("place").textContent = parts.join("  ·  ");
  $("box").hidden = $("shade").hidden = !view || box.offset < view.start || box.onset > view.stop;
  if (!view) return;
  place($("shade"), box, view);
  place($("box"), box, view).classList.toggle("changed", differs(box, boxOf(item)));
  // A time that is out of view has no handle. A frequency has, so that it can be pulled down.
  const [onset, offset] = $("box").children;
  onset.hidden = box.onset < view.start;
  offset.hidden = box.offset > view.stop && view.stop < view.duration - 1e-6;
}

export function moveEdge(name, value) {
  const { box, view } = current;
  const [leastTime, leastBand] = [(view.stop - view.start) / 1000, view.top / 50];
  if (name.endsWith("frequency")) {
    box.low_frequency ??= 0;
    box.high_frequency ??= Math.max(view.top, box.low_frequency + leastBand);
  }
  const limits = {
    onset: [0, Math.max(box.offset - leastTime, 0)],
    offset: [box.onset + leastTime, view.duration],
    low_frequency: [0, Math.max(box.high_frequency - leastBand, 0)],
    high_frequency: [box.low_frequency + leastBand, Infinity],
  };
  box[name] = Number(clamp(value, ...limits[name]).toFixed(6));
  drawBox();
}

function setBox(box) {
  current.box = { ...box };
  drawBox();
}

// Let the user undo the change from `before` to the box as it is now.
export function recordMove(before) {
  const after = { ...current.box };
  if (!differs(after, before)) return;
  record({ name: "moving the box", isUnsaved: true, undo: () => setBox(before), redo: () => setBox(after) });
}

export function nudge(edge, direction) {
  const before = { ...current.box };
  moveEdge(edge, before[edge] + (direction * (current.view.stop - current.view.start)) / 200);
  recordMove(before);
}

async function showView(view, picture) {
  const drawing = await Promise.all([picture, othersIn(current.item, view)]);
  player.stop();
  Object.assign(current, { view, picture: drawing[0] });
  draw(drawing[1]);
}

// Put the box and the view back, and drop a missed call that is not saved.
export async function reset() {
  const before = current.box;
  keepDrawn(null);
  setBox(boxOf(current.item));
  recordMove(before);
  await showView(fitted.view, fitted.picture);
}

// Move by a share of the view, widen it by a factor, or set its top.
export function look({ shift = 0, zoom = 1, top }) {
  const { start, stop } = current.view;
  const view = resize(current.view, start + (stop - start) * (shift + 0.5), (stop - start) * zoom, top);
  return showView(view, pictureOf(current.item, view));
}
