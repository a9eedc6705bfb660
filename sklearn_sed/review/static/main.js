// The queue, the verdicts and the keys.
import { drawPanels } from "./panels.js";
import { pickLabel } from "./picker.js";
import * as player from "./player.js";
import { paint, watchDrags } from "./plot.js";
import { $, ask, element, server, tell } from "./shared.js";
import { changes, current, look, moveEdge, prepare, show } from "./viewer.js";

const SETTINGS = ["queue-label", "queue-order", "queue-show", "contrast", "speed", "autoplay"];
let overview = null;
let undoable = []; // this tab's verdicts, after those that it found when it opened
let bookmark = null; // the detection that the queue showed last
let isBusy = false;

// One thing at a time: a key pressed meanwhile would judge what the user has not seen.
async function attempt(action) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await action();
  } catch (error) {
    tell(error.message, true);
  } finally {
    document.body.ariaBusy = isBusy = false;
  }
}

function update(latest) {
  overview = latest;
  drawPanels(overview, $("queue-label").value, { chooseClass, open: current.open });
}

async function advance(after) {
  const [label, order, shown] = SETTINGS.map((id) => $(id).value);
  const [item, next] = await ask("next", { label, order, show: shown, after });
  await show(item ?? null);
  bookmark = item;
  prepare(next);
}

const reopen = async (index) => show(await ask(`detections/${index}`));
current.open = (index) => attempt(() => reopen(index));

async function save(message) {
  const { index, verdict } = current.item;
  const saved = await ask("verdicts", {}, "POST", { index, replaces: verdict?.id, ...message });
  undoable.push(saved.id);
  update(saved.overview);
  tell(`Saved: ${saved.kind}, ${message.changes?.label ?? current.item.box.label}.`);
}

async function judge(action, label = current.box.label) {
  const { index } = current.item;
  // Giving the detected label back takes a relabelling back.
  const edits = { ...changes(), label: label === current.item.box.label ? undefined : label };
  try {
    await save({ action, changes: action === "accept" ? edits : undefined });
  } catch (error) {
    if (error.status !== 409) throw error;
    update(await ask("overview"));
    await reopen(index);
    throw error;
  }
  // After a visit to another detection, the queue goes on where it was.
  if (!bookmark || index === bookmark.index) return advance(bookmark?.index);
  const waiting = await ask(`detections/${bookmark.index}`);
  return waiting.verdict?.id === bookmark.verdict?.id ? show(waiting) : advance(bookmark.index);
}

async function relabel() {
  const labels = overview.labels.filter((label) => label !== current.box.label);
  const label = await pickLabel(`It is not ${current.box.label}, but`, [...labels, current.box.label]);
  if (label) await judge("accept", label);
}

async function addMissed(box) {
  const label = await pickLabel("The missed call is", [...new Set([current.box.label, ...overview.labels])]);
  if (!label) return;
  await save({ action: "add", changes: { ...box, label } });
  await look({});
}

async function undo() {
  if (!undoable.length) return tell("There is nothing to undo.");
  const undone = await ask(`verdicts/${undoable.at(-1)}`, {}, "DELETE").catch((error) => {
    if (error.status === 410) undoable.pop();
    throw error;
  });
  undoable.pop();
  update(undone.overview);
  tell("Undone.");
  if (undone.index !== null) await reopen(undone.index);
  else if (current.view) await look({});
}

function nudge(edge, direction) {
  moveEdge(edge, current.box[edge] + (direction * (current.view.stop - current.view.start)) / 200);
}

const ALWAYS = { u: undo, "?": () => $("help").showModal() };
const WITH_ITEM = {
  s: () => judge("skip"),
  n: () => advance(current.item.index),
  escape: () => reopen(current.item.index),
};
const WITH_AUDIO = {
  a: () => judge("accept"),
  r: () => judge("reject"),
  l: relabel,
  m: () => tell("Drag across the missed call in the spectrogram."),
  " ": () => (player.isPlaying() ? player.stop() : player.play(current.item.filename, current.view)),
  p: () => player.play(current.item.filename, current.view, current.box),
  f: () => look({ top: current.view.nyquist }),
};
const REPEATING = {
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

function actionFor(key) {
  const label = /^[1-9]$/.test(key) && overview?.labels[key - 1];
  const withAudio = label ? () => judge("accept", label) : (WITH_AUDIO[key] ?? REPEATING[key]);
  return ALWAYS[key] || (current.item && WITH_ITEM[key]) || (current.view && withAudio);
}

document.onkeydown = (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const typed = event.key.toLowerCase();
  const key = isShortcut ? (typed === "z" ? "u" : "") : typed;
  const isForControl = event.target.matches("select, input") && /^(arrow| )/.test(key);
  const action = actionFor(key);
  if (!action || isForControl || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || REPEATING[key]) attempt(action);
};

for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = ({ detail }) => {
    if (detail) button.blur(); // or Enter would press it again
    const action = actionFor(button.dataset.key);
    if (action) attempt(action);
  };
}
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclick = (event) => event.target === dialog && dialog.close();
}

const field = (id) => (id === "autoplay" ? "checked" : "value");

function chooseClass(label) {
  $("queue-label").value = label;
  $("queue-label").dispatchEvent(new Event("change"));
}

function changeSetting({ target }) {
  const values = SETTINGS.map((id) => $(id)[field(id)]);
  localStorage.setItem(server.fingerprint, JSON.stringify(values));
  target.blur(); // so that the keys work again
  if (!target.id.startsWith("queue")) return;
  if (isBusy) return void setTimeout(changeSetting, 50, { target });
  update(overview);
  attempt(advance);
}

attempt(async () => {
  const first = await ask("overview");
  server.fingerprint = first.fingerprint;
  undoable = first.recent.map(({ id }) => id).reverse();
  const option = ({ label }) => element("option", { value: label ?? "" }, label ?? "All classes");
  $("queue-label").append(...first.progress.map(option));
  const remembered = JSON.parse(localStorage.getItem(server.fingerprint)) ?? [];
  remembered.forEach((value, i) => ($(SETTINGS[i])[field(SETTINGS[i])] = value));
  for (const id of SETTINGS) $(id).onchange = changeSetting;
  $("contrast").oninput = () => paint();
  watchDrags(() => current.view, moveEdge, (box) => attempt(() => addMissed(box)));
  update(first);
  await advance();
  tell("Drag the edges of the box to adjust it, or drag elsewhere to mark a missed call.");
});
