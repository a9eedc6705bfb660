// Giving, changing and deleting verdicts, each as a step that can be undone.
import * as grid from "./grid.js";
import { record } from "./history.js";
import { drawPanels, panels } from "./panels.js";
import { pickLabel } from "./picker.js";
import { advance, go, queue, resume, settings, visit } from "./queue.js";
import { ask } from "./server.js";
import { boxOf, clock, tell } from "./shared.js";
import { current, difference, differs, isMissedCall, keepDrawn, redrawOthers } from "./viewer.js";

// The page names each verdict, so the server can tell an answer that is sent again from a new one.
function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  return `v${[...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

async function save(answer) {
  const { kind, overview } = await ask("verdicts", {}, "POST", answer);
  drawPanels(overview);
  return kind;
}

// Resolves to the answer that would give the verdict again, if the server's reply arrived.
async function withdraw(id, query) {
  try {
    const { redo, overview } = await ask(`verdicts/${id}`, query, "DELETE");
    drawPanels(overview);
    return redo;
  } catch (error) {
    if (error.status !== 410 || !error.wasRepeated) throw error;
    drawPanels(await ask("overview"));
  }
}

const nameOf = (kind, box) => `${kind}, ${box.label} at ${clock(box.onset, 2)}`;

// Return the answer to save, or null if the item's verdict stands.
function answerFor(item, action, box = boxOf(item)) {
  const kind = item.verdict?.kind;
  const isConfirmed = kind && kind !== "rejected" && kind !== "skipped";
  const stands = { accept: isConfirmed && !differs(box, boxOf(item)), reject: kind === "rejected", skip: kind };
  if (stands[action]) return null;
  const answer = { id: newId(), index: item.index, replaces: item.verdict?.id, action };
  if (isMissedCall(item)) return { ...answer, action: "add", changes: box };
  return action === "accept" ? { ...answer, changes: difference(box, item.box) } : answer;
}

// Record answers to what is on screen. Undoing them returns to this screen and place in the queue.
function recordAnswers(name, answers, marks = null) {
  const { cursor, shown, isVisit } = queue;
  const chosen = JSON.stringify(settings());
  const isSameQueue = () => chosen === JSON.stringify(settings());
  const undo = async () => {
    // Another tab may have changed some of a grid's verdicts. The others are still undone.
    const passOver = (error) => (error.status === 410 && answers.length > 1 ? null : Promise.reject(error));
    for (const { id } of [...answers].reverse()) await withdraw(id).catch(passOver);
    if (marks) grid.replaceMarks(marks);
    queue.cursor = isSameQueue() ? cursor : null;
    await (isSameQueue() && !isVisit ? resume() : visit(shown[0]));
  };
  const redo = async () => {
    for (const answer of answers) await save(answer);
    if (marks) grid.replaceMarks();
    await (isSameQueue() && !isVisit ? go(shown.at(-1).index, 1) : resume());
  };
  record({ name, undo, redo });
}

// Let the user undo a verdict from before the page was opened.
export function recordEarlier(item) {
  const { id, kind, box } = item.verdict;
  if (item.index === null && kind !== "added") return; // its detection is gone, so there is no redo
  let answer;
  const undo = async () => {
    answer = (await withdraw(id)) ?? answer;
    if (item.index === null) return refresh();
    queue.cursor = null;
    await visit(item);
  };
  const redo = async () => {
    if (!answer) throw Object.assign(new Error("That can't be redone. Answer again."), { status: 410 });
    await save(answer);
    await refresh();
  };
  record({ name: nameOf(kind, box), undo, redo });
}

// Update the screen after a change to a verdict that may be on it.
const refresh = () => (queue.isVisit || !current.item ? resume() : redrawOthers());

export async function judge(action, label = current.box.label) {
  const { item } = current;
  if (action === "reject" && isMissedCall(item)) return deleteMissedCall(item);
  if (current.drawn) throw new Error("The missed call is not saved. Click it to save it, or press Esc.");
  const box = { ...current.box, label };
  const answer = answerFor(item, action, box);
  if (answer) {
    const kind = await save(answer).catch(async (error) => {
      if (error.status !== 409) throw error;
      drawPanels(await ask("overview"));
      await visit(item);
      throw error;
    });
    recordAnswers(nameOf(kind, box), [answer]);
    tell(`Saved: ${nameOf(kind, box)}.`);
  } else {
    tell(`Left as it was: ${nameOf(item.verdict.kind, boxOf(item))}.`);
  }
  await advance();
}

export async function judgeGrid(forTheRest) {
  const [saved, counts] = [[], {}];
  let conflicts = 0;
  const summary = () => Object.entries(counts).map(([kind, count]) => `${count} ${kind}`).join(", ");
  try {
    for (const [item, action] of grid.answers(forTheRest)) {
      const answer = answerFor(item, action);
      const conflict = (error) => (error.status === 409 ? void conflicts++ : Promise.reject(error));
      const kind = answer && (await save(answer).catch(conflict));
      if (!kind) continue;
      saved.push(answer);
      counts[kind] = (counts[kind] ?? 0) + 1;
      item.verdict = { id: answer.id, kind, box: boxOf(item) }; // in case a later one fails
    }
  } catch (error) {
    if (!saved.length) throw error;
    recordAnswers(summary(), saved);
    throw new Error(`After ${summary()}: ${error.message}`);
  }
  const marks = grid.replaceMarks();
  if (saved.length) recordAnswers(summary(), saved, marks);
  const others = conflicts ? ` Another tab judged ${conflicts} first; those were left alone.` : "";
  tell((saved.length ? `Saved: ${summary()}.` : "Nothing was changed.") + others);
  await advance();
}

export async function relabel() {
  const { label } = current.box;
  const others = panels.overview.labels.filter((other) => other !== label);
  const chosen = await pickLabel(`It is not ${label}, but`, [...others, label]);
  if (chosen) await judge("accept", chosen);
}

// The box stays on screen until it is saved, or the user drops it.
export async function addMissedCall(box, item) {
  const labels = [...new Set([boxOf(item).label, ...panels.overview.labels])];
  box.label ??= await pickLabel(`The missed call at ${clock(box.onset, 2)} is`, labels);
  if (!box.label) return keepDrawn(null);
  const answer = { id: newId(), filename: item.filename, action: "add", changes: box };
  await save(answer);
  keepDrawn(null);
  const name = nameOf("added", box);
  record({ name, undo: () => withdraw(answer.id).then(refresh), redo: () => save(answer).then(refresh) });
  tell(`Saved: ${name}.`);
  await redrawOthers();
}

async function deleteMissedCall(item) {
  const { id, box } = item.verdict;
  const remove = () => withdraw(id, { outright: true }).then(resume);
  const restore = async () => {
    await save({ id, filename: item.filename, action: "add", changes: box });
    await visit(item);
  };
  await remove();
  record({ name: nameOf("deleted", box), undo: restore, redo: remove });
  tell(`Deleted: ${box.label} at ${clock(box.onset, 2)}.`);
}
