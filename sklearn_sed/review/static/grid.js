// A dozen detections on screen. The user marks the exceptions, and answers for the rest at once.
import { record } from "./history.js";
import { load } from "./pictures.js";
import * as player from "./player.js";
import { paint, place } from "./plot.js";
import { $, boxOf, clamp, clock, element } from "./shared.js";

export const SIZE = 12;
const MARKS = { reject: ["✗", "Reject"], accept: ["✓", "Accept"], skip: ["?", "Skip"] };
// `open` shows a tile's item alone.
export const grid = { tiles: [], selected: null, open: null };
let marks = new Map(); // by index, and kept while the user looks at one detection alone

export const clear = () => Object.assign(grid, { tiles: [], selected: null });
export const repaint = () => grid.tiles.forEach(({ canvas, picture }) => picture && paint(canvas, picture));

// Start again with other marks or none, and return the marks there were.
export function replaceMarks(others = []) {
  const before = marks;
  marks = new Map(others);
  return before;
}

// A tile without a picture can only be skipped.
const markOf = ({ item, error }) => (error ? "skip" : marks.get(item.index));
export const answers = (forTheRest) => grid.tiles.map((tile) => [tile.item, markOf(tile) ?? forTheRest]);

// Resolves to a function that puts the items on screen.
export async function prepare(items) {
  const contents = await Promise.all(items.map((item) => load(item, true)));
  return () => {
    grid.tiles = items.map((item, i) => build({ item, ...contents[i] }));
    $("tiles").replaceChildren(...grid.tiles.map(({ node }) => node));
    repaint();
    drawMarks();
  };
}

function build(tile) {
  const { item, view, error } = tile;
  const box = boxOf(item);
  const where = `${item.filename} at ${clock(box.onset, 2)}`;
  const button = (text, title, className, action) => {
    const onclick = ({ detail, currentTarget }) => {
      if (detail) currentTarget.blur(); // or Enter would press it again
      grid.selected = tile;
      action();
      drawMarks();
    };
    return element("button", { title, ariaLabel: title, className, onclick }, ...text);
  };
  tile.canvas = element("canvas", {});
  tile.playhead = element("span", { className: "playhead", hidden: true });
  const layers = error ? [error.message] : [tile.canvas, place(element("span", { className: "box" }), box, view)];
  const kind = item.verdict?.kind ?? "";
  tile.node = element(
    "li",
    { className: "tile" },
    button([...layers, tile.playhead], `Play ${where}`, "picture", playSelected),
    element(
      "div",
      { className: "caption" },
      element("b", {}, box.label),
      element("span", { className: kind }, kind),
      element("span", {}, item.is_label ? "label" : (item.score?.toFixed(2) ?? "")),
    ),
    element(
      "div",
      { className: "marks" },
      ...["accept", "reject", "skip"].map((mark) => {
        const [sign, title] = MARKS[mark];
        return button([sign], title, mark, () => setMark(markOf(tile) === mark ? undefined : mark));
      }),
      button(["Open"], "Open alone", "open", () => grid.open(item)),
    ),
  );
  return tile;
}

function drawMarks() {
  for (const tile of grid.tiles) {
    tile.node.dataset.mark = markOf(tile) ?? "";
    tile.node.classList.toggle("selected", tile === grid.selected);
    for (const mark in MARKS) tile.node.querySelector(`.${mark}`).ariaPressed = markOf(tile) === mark;
  }
  const rest = grid.tiles.filter((tile) => !markOf(tile)).length;
  const which = rest === grid.tiles.length ? `all ${rest}` : `the other ${rest}`;
  $("accept-rest").firstChild.textContent = rest ? `Accept ${which} ` : "Save as marked ";
  $("reject-rest").firstChild.textContent = `Reject ${which} `;
  $("reject-rest").hidden = !rest;
}

function setMark(mark) {
  const { index } = grid.selected.item;
  const set = (value) => () => {
    marks.set(index, value);
    drawMarks();
  };
  const step = { name: "marking a tile", isUnsaved: true, undo: set(marks.get(index)), redo: set(mark) };
  record(step);
  step.redo();
}

// Go through reject, accept, skip and no mark.
export function cycleMark() {
  const order = Object.keys(MARKS);
  if (grid.selected) setMark(order[order.indexOf(markOf(grid.selected)) + 1]);
}

export function select(across, down) {
  const columns = getComputedStyle($("tiles")).gridTemplateColumns.split(" ").length;
  const next = grid.selected ? grid.tiles.indexOf(grid.selected) + across + down * columns : 0;
  grid.selected = grid.tiles[clamp(next, 0, grid.tiles.length - 1)];
  grid.selected.node.scrollIntoView({ block: "nearest" });
  drawMarks();
  if ($("autoplay").checked) playSelected();
}

export function playSelected() {
  const { item, view, playhead } = (grid.selected ??= grid.tiles[0]);
  if (view) player.playView(item.filename, view, boxOf(item), playhead);
  drawMarks();
}
