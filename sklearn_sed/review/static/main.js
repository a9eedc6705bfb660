// Starting the page, and its settings.
import { perform, request } from "./actions.js";
import { watchDrags } from "./dragging.js";
import * as tiles from "./grid.js";
import { watchKeys } from "./keys.js";
import { chosenRow, drawClasses, drawPanels, panels } from "./panels.js";
import * as player from "./player.js";
import { restart, resume, visit } from "./queue.js";
import { ask, server } from "./server.js";
import { $, element, tell } from "./shared.js";
import { addMissedCall, recordEarlier } from "./verdicts.js";
import * as viewer from "./viewer.js";

const SETTINGS = ["queue-label", "queue-order", "queue-show", "contrast", "speed", "autoplay", "grid-mode"];
const { current } = viewer;
const field = (id) => ($(id).type === "checkbox" ? "checked" : "value");
let typedIn = null; // the control in which the user last typed, until the next click
let latestChange = null;

// A class without skipped or judged detections opens on its unjudged ones.
function avoidEmptyQueue() {
  const row = chosenRow();
  if (!row[$("queue-show").value] && row.open) $("queue-show").value = "open";
}

// A table of errors has its own order, and its command already names the earlier labels.
function adaptTo({ has_errors }) {
  const [best, labels] = $("queue-order").options;
  if (!has_errors) return labels.remove();
  best.text = "Worst first";
  $("share").textContent = "Accepted";
  $("earlier-labels").hidden = true;
}

function changeSetting(event) {
  const { target } = event;
  if (target.id === "queue-label") avoidEmptyQueue();
  localStorage.setItem(server.fingerprint, JSON.stringify(SETTINGS.map((id) => $(id)[field(id)])));
  // Typing in a list changes it at every letter, and the next letters must go there too.
  if (typedIn !== target) target.blur();
  if (target.id === "grid-mode") return perform(() => resume().then(hint));
  if (!target.id.startsWith("queue")) return hint();
  drawPanels();
  latestChange = event;
  perform(() => latestChange === event && restart().then(hint));
}

function chooseClass(label, show) {
  $("queue-label").value = label;
  if (show) $("queue-show").value = show;
  $("queue-label").dispatchEvent(new Event("change"));
}

function hint() {
  if (document.activeElement.matches("select")) tell("Press Enter to use the keys again.");
  else if (!$("grid").hidden) tell("Click a picture to hear it. Mark the exceptions, then answer for the rest.");
  else if (current.view) tell("Drag the edges of the box to adjust it, or drag elsewhere to mark a missed call.");
  else tell("");
}

function watchControls() {
  document.addEventListener("keydown", ({ target }) => (typedIn = target), true);
  document.addEventListener("pointerdown", () => (typedIn = null), true);
  for (const id of SETTINGS) $(id).onchange = changeSetting;
  $("contrast").oninput = () => [viewer, tiles].forEach(({ repaint }) => repaint());
  $("search").oninput = drawClasses;
  $("search").onkeydown = ({ key }) => {
    if (key !== "Enter" && key !== "Escape") return;
    const wanted = $("search").value.trim().toLowerCase();
    const found = [...$("classes").querySelectorAll("button:enabled")];
    const exact = found.find((button) => button.lastChild.textContent.toLowerCase() === wanted);
    if (key === "Enter" && wanted) (exact ?? found[0])?.click();
    $("search").value = "";
    drawClasses();
    if (key === "Enter") $("classes").querySelector(".chosen").scrollIntoView({ block: "nearest" });
  };
  $("copy").onclick = async () => {
    await navigator.clipboard.writeText($("command").textContent);
    tell("The command is copied.");
  };
  const saveAgain = () => current.drawn && addMissedCall(current.drawn, current.item);
  $("drawn").firstElementChild.onclick = () => request(saveAgain);
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.onclick = ({ target, detail }) => target === dialog && detail < 2 && dialog.close();
  }
  watchKeys();
  watchDrags(current, {
    moveEdge: viewer.moveEdge,
    edgeMoved: viewer.recordMove,
    drawn: (box) => {
      const { item } = current; // the screen may change before the call's turn comes
      viewer.keepDrawn(box);
      perform(() => addMissedCall(box, item));
    },
    clicked: (onset) => player.play(current.item.filename, current.view, { onset }),
  });
}

perform(async () => {
  const overview = await ask("overview");
  server.fingerprint = overview.fingerprint;
  current.open = panels.open = tiles.grid.open = (item) => request(() => visit(item));
  Object.assign(panels, { overview, chooseClass });
  const option = ({ label }) => element("option", { value: label ?? "" }, label ?? "All classes");
  $("queue-label").append(...overview.progress.map(option));
  adaptTo(overview);
  const remembered = JSON.parse(localStorage.getItem(server.fingerprint)) ?? [];
  remembered.forEach((value, i) => ($(SETTINGS[i])[field(SETTINGS[i])] = value));
  avoidEmptyQueue();
  drawPanels();
  [...overview.recent].reverse().forEach(recordEarlier);
  watchControls();
  await restart();
  hint();
});
