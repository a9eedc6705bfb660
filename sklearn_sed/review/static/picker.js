// Choosing a class, or naming a new one.
import { $, clamp, element } from "./shared.js";

// Resolves to the label, or to null if the user leaves.
export function pickLabel(question, labels) {
  const [dialog, input] = [$("picker"), $("typed")];
  let [choices, chosen] = [[], 0];
  const choose = (label) => label && dialog.close(label);
  const draw = () => {
    const typed = input.value.trim();
    const wanted = typed.toLowerCase();
    const isExact = (label) => label.toLowerCase() === wanted;
    choices = labels.filter((label) => label.toLowerCase().includes(wanted));
    choices.sort((a, b) => isExact(b) - isExact(a));
    if (typed && !labels.includes(typed)) choices.push(typed);
    chosen = clamp(chosen, 0, choices.length - 1);
    const rows = choices.map((label, i) => {
      const properties = { className: i === chosen ? "chosen" : "", onclick: () => choose(label) };
      return element("li", properties, labels.includes(label) ? label : `New class: ${label}`);
    });
    $("choices").replaceChildren(...rows);
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  };
  input.oninput = () => {
    chosen = 0;
    draw();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    chosen += step;
    step ? draw() : choose(choices[chosen]);
  };
  $("question").textContent = question;
  input.value = dialog.returnValue = "";
  dialog.showModal();
  draw();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue || null)));
}
