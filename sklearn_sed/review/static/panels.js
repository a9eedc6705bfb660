// Progress, precision and the latest verdicts.
import { $, clock, element } from "./shared.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const judged = (row) => row.right + row.wrong;
const precision = (row) => (judged(row) ? percent(row.right / judged(row)) : "–");

export function drawPanels({ progress, labels, recent, output }, chosen, { chooseClass, open }) {
  const own = progress.find((row) => row.label === (chosen || null));
  const skipped = own.skipped ? `, ${own.skipped.toLocaleString()} skipped` : "";
  $("count").textContent = `${judged(own).toLocaleString()} of ${own.total.toLocaleString()} judged${skipped}`;
  $("precision").textContent = judged(own) ? `Precision so far ${precision(own)}` : "";
  Object.assign($("progress"), { max: own.total, value: own.total - own.open });
  $("output").textContent = output;

  const counts = new Map(progress.map((row) => [row.label, row]));
  const rows = [null, ...labels].map((label, number) => {
    const row = counts.get(label); // a class that the user named has no detections
    const key = number >= 1 && number <= 9 ? element("kbd", {}, number) : "";
    const properties = { title: label ?? "", disabled: !row, onclick: () => chooseClass(label ?? "") };
    const cells = [
      element("button", properties, key, label ?? "All classes"),
      row ? `${judged(row).toLocaleString()} / ${row.total.toLocaleString()}` : "",
      row ? precision(row) : "",
    ];
    const className = row === own ? "chosen" : "";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  });
  $("classes").replaceChildren(...rows);

  const lines = recent.slice(0, 12).map(({ index, kind, box, filename }) => {
    const title = `${filename} at ${clock(box.onset, 2)}`;
    const properties = { title, disabled: index === null, onclick: () => open(index) };
    const button = element("button", properties, element("span", { className: kind }, kind), box.label);
    return element("li", {}, button);
  });
  $("recent").replaceChildren(...lines);
}
