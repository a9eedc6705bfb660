// Undo and redo. A step is { name, undo, redo }, and `isUnsaved` if it changes only the screen.
import { tell } from "./shared.js";

let done = [];
let undone = [];

export function record(step) {
  done.push(step);
  undone = [];
}

// Moved edges and marked tiles can be undone only while they are on screen.
export function forgetUnsaved() {
  [done, undone] = [done, undone].map((steps) => steps.filter((step) => !step.isUnsaved));
}

async function move(verb, from, to) {
  const step = from().at(-1);
  if (!step) return tell(`There is nothing to ${verb}.`);
  const drop = () => from().splice(from().indexOf(step), 1);
  try {
    await step[verb]();
  } catch (error) {
    if (error.status === 409 || error.status === 410) drop(); // it will never succeed
    throw error;
  }
  drop();
  to().push(step);
  tell(`${verb === "undo" ? "Undone" : "Redone"}: ${step.name}.`);
}

export const undo = () => move("undo", () => done, () => undone);
export const redo = () => move("redo", () => undone, () => done);
