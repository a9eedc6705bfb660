// The detection on screen: its view, and its box as the user has edited it.
import * as player from "./player.js";
import { decode, drawAxes, drawOthers, paint, place } from "./plot.js";
import { $, ask, clamp, clock, hertz } from "./shared.js";

export const current = { item: null, view: null, box: null, open: null };
let ahead = null;

async function pictureOf({ filename }, { start, stop, top, window }) {
  return decode(await ask("picture", { filename, start, stop, top, window }));
}

// A recording that can't be read gives an error to show in its place.
async function load(item) {
  try {
    const view = await ask(`frames/${item.index}`);
    return { view, picture: await pictureOf(item, view) };
  } catch (error) {
    return { error };
  }
}

export function prepare(item) {
  ahead = item && { index: item.index, loading: load(item) };
}

export async function show(item) {
  player.stop();
  let loaded = item && ahead?.index === item.index && (await ahead.loading);
  if (item && !loaded.view) loaded = await load(item);
  const others = loaded?.view && (await othersIn(item, loaded.view));
  Object.assign(current, { item, view: loaded?.view, box: item && { ...(item.verdict ?? item).box } });
  $("item").hidden = !item;
  $("done").hidden = Boolean(item);
  if (!item) return;
  $("label").textContent = $("label").title = current.box.label;
  $("score").textContent = item.score === null ? "" : `score ${item.score.toFixed(3)}`;
  $("verdict").className = item.verdict?.kind ?? "";
  const was = item.verdict?.kind === "relabelled" ? ` from ${item.box.label}` : "";
  $("verdict").textContent = (item.verdict?.kind ?? "") + was;
  $("trouble").hidden = !loaded.error;
  $("trouble").textContent = loaded.error ? `${loaded.error.message} Press S to skip it.` : "";
  drawBox();
  if (loaded.error) return;
  draw(loaded.picture, others);
  player.suggestSpeed(current.view.speed);
  if ($("autoplay").checked) player.play(item.filename, current.view);
}

async function othersIn({ filename, index }, { start, stop }) {
  return (await ask("boxes", { filename, start, stop })).filter((other) => other.index !== index);
}

function draw(picture, others) {
  paint(picture);
  drawAxes(current.view);
  drawOthers(others, current.view, current.open);
  drawBox();
}

// The fields in which the box differs from the detection.
export function changes() {
  const differs = ([name, value]) => value !== current.item.box[name];
  return Object.fromEntries(Object.entries(current.box).filter(differs));
}

function drawBox() {
  const { item, box, view } = current;
  const length = box.offset - box.onset;
  const parts = [
    item.filename,
    clock(box.onset, 2),
    length < 1 ? `${Number((1000 * length).toPrecision(3))} ms` : `${length.toFixed(2)} s`,
  ];
  if (box.high_frequency) parts.push(`${hertz(box.low_frequency ?? 0)} to ${hertz(box.high_frequency)}`);
  $("place").textContent = $("place").title = parts.join("  ·  ");
  if (view) place($("box"), box, view).classList.toggle("changed", Object.keys(changes()).length > 0);
}

export function moveEdge(name, value) {
  const { box, view } = current;
  const least = (view.stop - view.start) / 1000;
  if (name.endsWith("frequency")) {
    box.low_frequency ??= 0;
    box.high_frequency ??= view.top;
  }
  const limits = {
    onset: [0, Math.max(box.offset - least, 0)],
    offset: [box.onset + least, view.duration],
    low_frequency: [0, box.high_frequency],
    high_frequency: [box.low_frequency, view.nyquist],
  };
  box[name] = Number(clamp(value, ...limits[name]).toFixed(6));
  drawBox();
}

// Move by a share of the view, widen it by a factor, or set its top.
export async function look({ shift = 0, zoom = 1, top = current.view.top }) {
  const { item, view: old } = current;
  const before = old.stop - old.start;
  const length = Math.min(Math.max(before * zoom, 20 / old.nyquist), old.duration);
  const start = clamp(old.start + before * (shift + 0.5) - length / 2, 0, old.duration - length);
  top = clamp(top, old.nyquist / 1000 + 0.1, old.nyquist);
  const window = old.window * Math.sqrt((length / before) * (old.top / top));
  const view = { ...old, start, stop: start + length, top, window };
  const drawing = await Promise.all([pictureOf(item, view), othersIn(item, view)]);
  player.stop();
  current.view = view;
  draw(...drawing);
}
