// Progress, the classes, the latest verdicts, and the last screen.
import { $, boxOf, clock, element } from "./shared.js";

const RECENT = 12;
// `chooseClass` and `open` are called when a class or a verdict is clicked.
export const panels = { overview: null, chooseClass: null, open: null };

const number = (value) => value.toLocaleString();
const judged = (row) => row.right + row.wrong;
const precision = (row) => (judged(row) ? `${Math.round((100 * row.right) / judged(row))}%` : "–");
const withoutAccents = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// The counts of the chosen class, or of all classes.
export const chosenRow = () => panels.overview.progress.find((row) => row.label === ($("queue-label").value || null));

export function drawPanels(overview = panels.overview) {
  panels.overview = overview;
  const row = chosenRow();
  const skipped = row.skipped ? `, ${number(row.skipped)} skipped` : "";
  $("count").textContent = `${number(judged(row))} of ${number(row.total)} judged${skipped}`;
  $("precision").textContent = judged(row) && !overview.has_errors ? `Precision so far ${precision(row)}` : "";
  Object.assign($("progress"), { max: row.total, value: row.total - row.open });
  drawClasses();
  drawRecent();
}

export function drawClasses() {
  const { progress, labels } = panels.overview;
  const counts = new Map(progress.map((row) => [row.label, row]));
  const [chosen, wanted] = [chosenRow(), withoutAccents($("search").value.trim())];
  const rows = [null, ...labels].flatMap((label, position) => {
    if (!withoutAccents(label ?? "").includes(wanted)) return [];
    const row = counts.get(label); // a class that the user named has no detections
    const key = position >= 1 && position <= 9 ? element("kbd", {}, position) : "";
    const properties = { disabled: !row, onclick: () => panels.chooseClass(label ?? "") };
    const cells = [
      element("button", properties, key, label ?? "All classes"),
      row ? `${number(judged(row))} / ${number(row.total)}` : "",
      row ? precision(row) : "",
    ];
    const className = row === chosen ? "chosen" : "";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  });
  $("classes").replaceChildren(...rows);
  $("no-class").hidden = rows.length > 0;
}

// The file's name, after only those folders that tell it from other listed files of that name.
function shortName(filename, filenames) {
  const folders = filename.split("/");
  const name = folders.pop();
  const namesakes = filenames.map((other) => other.split("/")).filter((parts) => parts.at(-1) === name);
  return [...folders.filter((folder, i) => namesakes.some((parts) => parts[i] !== folder)), name].join("/");
}

function drawRecent() {
  const items = panels.overview.recent.slice(0, RECENT);
  const filenames = items.map(({ filename }) => filename);
  const lines = items.map((item) => {
    const [{ kind }, { label, onset }] = [item.verdict, boxOf(item)];
    const button = element(
      "button",
      { title: item.filename, onclick: () => panels.open(item) },
      element("span", { className: kind }, kind),
      ` ${label}`,
      element("small", {}, `${clock(onset, 2)} in ${shortName(item.filename, filenames)}`),
    );
    return element("li", {}, button);
  });
  $("recent").replaceChildren(...lines);
}

export function drawDone() {
  const { progress, output, train_command } = panels.overview;
  const [all, row] = [progress[0], chosenRow()];
  const show = $("queue-show");
  const among = row.label === null ? "" : ` of ${row.label}`;
  $("done-title").textContent =
    show.value === "open"
      ? "Nothing is left in this queue"
      : `No detection${among} is ${show.selectedOptions[0].text.toLowerCase()}`;
  const offers = [
    [row.open, "not yet judged", row.label, "open"],
    [row.skipped, "skipped", row.label, "skipped"],
    [all.open - row.open, "in other classes", null, "open"],
  ];
  const buttons = offers.map(([count, text, label, shown]) => {
    const onclick = () => panels.chooseClass(label ?? "", shown);
    return count ? element("button", { onclick }, `Review ${number(count)} ${text}`) : "";
  });
  $("offers").replaceChildren(...buttons);
  $("output").textContent = output;
  $("command").textContent = train_command;
}
