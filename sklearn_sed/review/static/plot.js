// The spectrogram, its axes, and the boxes on it.
import { $, boxOf, clamp, clock, element, hertz } from "./shared.js";

// From quiet to loud; the lightness rises all the way.
const SHADES = [[6, 8, 20], [48, 24, 96], [140, 40, 110], [226, 92, 62], [250, 184, 74], [255, 252, 214]];

export function decode({ rows, decibels, pixels }) {
  const text = atob(pixels);
  const levels = new Uint8Array(text.length);
  const counts = new Uint32Array(256);
  for (let i = 0; i < text.length; i++) counts[(levels[i] = text.charCodeAt(i))]++;
  let median = 0;
  for (let sum = counts[0]; sum < levels.length / 2; ) sum += counts[++median];
  return { rows, levels, median, perDecibel: 255 / decibels };
}

export function paint(canvas, picture) {
  const { rows, levels, median, perDecibel } = picture;
  // The background is dark whatever its level, and a faint call still gets bright shades.
  const contrast = Number($("contrast").value);
  const floor = Math.min(median + (contrast - 2) * perDecibel, 245);
  const ceiling = Math.min(255, floor + (55 - contrast) * perDecibel);
  const palette = new Uint8ClampedArray(1024).fill(255);
  for (let level = 0; level < 256; level++) {
    const place = clamp((level - floor) / (ceiling - floor), 0, 0.9999) * (SHADES.length - 1);
    const [from, to] = SHADES.slice(Math.floor(place));
    palette.set(from.map((value, i) => value + (to[i] - value) * (place % 1)), 4 * level);
  }
  const colours = new Uint32Array(palette.buffer);
  const image = new ImageData(levels.length / rows, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < levels.length; i++) pixels[i] = colours[levels[i]];
  Object.assign(canvas, { width: image.width, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function ticks(from, to, count) {
  const power = 10 ** Math.floor(Math.log10((to - from) / count));
  const step = power * [1, 2, 5, 10].find((factor) => (to - from) / (power * factor) <= count);
  const values = [];
  for (let i = Math.ceil(from / step); i * step <= to; i++) values.push(i * step);
  return { values, decimals: Math.max(0, -Math.floor(Math.log10(step) + 1e-9)) };
}

export const across = (view, time) => `${(100 * (time - view.start)) / (view.stop - view.start)}%`;

export function drawAxes(view) {
  const mark = (text, style) => {
    const node = element("span", {}, text);
    Object.assign(node.style, style);
    return node;
  };
  const count = clamp(Math.floor($("seconds").clientWidth / 70), 3, 9);
  const { values, decimals } = ticks(view.start, view.stop - (view.stop - view.start) / 16, count);
  $("seconds").replaceChildren(...values.map((t) => mark(clock(t, decimals), { left: across(view, t) })));
  $("hertz").replaceChildren(
    ...ticks(0, view.top, 8).values.map((f) => mark(hertz(f), { bottom: `${(100 * f) / view.top}%` })),
  );
}

// Position a node over the part of a box that is in view.
export function place(node, box, view) {
  const x = (time) => clamp((100 * (time - view.start)) / (view.stop - view.start), 0, 100);
  const y = (frequency) => clamp((100 * frequency) / view.top, 0, 100);
  Object.assign(node.style, {
    left: `${x(box.onset)}%`,
    right: `${100 - x(box.offset)}%`,
    bottom: `${y(box.low_frequency ?? 0)}%`,
    top: `${100 - y(box.high_frequency ?? view.top)}%`,
  });
  return node;
}

export function drawOthers(others, view, open) {
  const boxes = others.map((item) => {
    const [box, kind] = [boxOf(item), item.verdict?.kind];
    const title = kind ? `${box.label}: ${kind}` : box.label + (item.is_label ? ": label" : "");
    const tag = element("button", { title, onclick: () => open(item) }, title);
    return place(element("div", { className: `box ${kind ?? "open"}` }, tag), box, view);
  });
  // The outlines of many boxes would hide the spectrogram.
  $("others").classList.toggle("crowded", boxes.length > $("stage").clientWidth / 60);
  $("others").replaceChildren(...boxes);
}
