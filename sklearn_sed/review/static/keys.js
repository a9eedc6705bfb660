// The keys, and the buttons that stand for them.
import { isBusy, request } from "./actions.js";
import * as tiles from "./grid.js";
import { redo, undo } from "./history.js";
import { panels } from "./panels.js";
import * as player from "./player.js";
import { back, next, previous, queue, visit } from "./queue.js";
import { $, sleep, tell } from "./shared.js";
import { judge, judgeGrid, relabel } from "./verdicts.js";
import { current, keepDrawn, look, nudge, playView, reset } from "./viewer.js";

const DOUBLE_CLICK = 500; // milliseconds within which a second click is not a second answer
const ANSWERS = /^[arsl1-9]$/;
const REPEATING = /^([[\],.+=-]|arrow.*)$/;
const toggle = (play) => () => (player.isPlaying() ? player.stop() : play());

const ALWAYS = {
  u: () => (current.drawn ? keepDrawn(null) : undo()),
  redo,
  n: next,
  v: previous,
  b: () => !$("back").hidden && back(),
  g: () => $("grid-mode").click(),
  "?": () => $("help").showModal(),
};
const WITH_AUDIO = {
  a: () => judge("accept"),
  r: () => judge("reject"),
  l: relabel,
  m: () => tell("Drag across the missed call in the spectrogram."),
  " ": toggle(playView),
  p: () => player.play(current.item.filename, current.view, current.box),
  f: () => look({ top: current.view.nyquist }),
  escape: reset,
  "[": () => nudge("onset", -1),
  "]": () => nudge("onset", 1),
  ",": () => nudge("offset", -1),
  ".": () => nudge("offset", 1),
  "-": () => look({ zoom: 2 }),
  "+": () => look({ zoom: 0.5 }),
  "=": () => look({ zoom: 0.5 }),
  arrowleft: () => look({ shift: -0.4 }),
  arrowright: () => look({ shift: 0.4 }),
  arrowup: () => look({ top: current.view.top * 1.5 }),
  arrowdown: () => look({ top: current.view.top / 1.5 }),
};
const IN_GRID = {
  a: () => judgeGrid("accept"),
  r: () => judgeGrid("reject"),
  x: tiles.cycleMark,
  o: () => tiles.grid.selected && visit(tiles.grid.selected.item),
  " ": toggle(tiles.playSelected),
  arrowleft: () => tiles.select(-1, 0),
  arrowright: () => tiles.select(1, 0),
  arrowup: () => tiles.select(0, -1),
  arrowdown: () => tiles.select(0, 1),
};

function actionFor(key) {
  if (ALWAYS[key] || !queue.shown.length) return ALWAYS[key];
  if (!current.item) return IN_GRID[key];
  if (key === "s") return () => judge("skip");
  const label = /^[1-9]$/.test(key) && panels.overview.labels[key - 1];
  return current.view && (label ? () => judge("accept", label) : WITH_AUDIO[key]);
}

// What a key does is looked up again when its turn comes, as the screen may have changed.
function press(key, atLeast = 0) {
  const action = () => Promise.all([actionFor(key)?.(), atLeast && sleep(atLeast)]);
  request(action, { judges: ANSWERS.test(key) });
}

function keyOf(event) {
  const key = event.key.toLowerCase();
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (!isShortcut) return key === "u" && event.shiftKey ? "redo" : key;
  if (event.altKey) return null;
  return { z: event.shiftKey ? "redo" : "u", y: "redo" }[key];
}

export function watchKeys() {
  document.onkeydown = (event) => {
    const { target } = event;
    if (target.closest("dialog") || document.querySelector("dialog[open]")) return;
    // What is typed in a list or a text field belongs to it.
    if (target.matches("select, [type=search]")) {
      if (event.key !== "Enter" && event.key !== "Escape") return;
      event.preventDefault();
      return target.blur();
    }
    const key = keyOf(event);
    const isForControl = target.matches("input") && /^(arrow| )/.test(key);
    if (key !== "/" && (!actionFor(key) || isForControl)) return;
    event.preventDefault();
    if (key === "/") $("search").focus();
    else if (!event.repeat || (REPEATING.test(key) && !isBusy())) press(key);
  };
  for (const button of document.querySelectorAll("[data-key]")) {
    button.onclick = ({ detail }) => {
      const { key } = button.dataset;
      if (detail) button.blur(); // or Enter would press it again
      press(key, ANSWERS.test(key) ? DOUBLE_CLICK : 0);
    };
    // Holding Enter on a button would click it again and again.
    button.onkeydown = (event) => void (event.key === "Enter" && event.repeat && event.preventDefault());
  }
}
