// Playback, and the line that follows it.
import { across } from "./plot.js";
import { address } from "./server.js";
import { $, element, tell } from "./shared.js";

const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100];
const LONG = 10; // seconds of listening, above which a view is played from its box
const LEAD_IN = 1; // seconds of listening before the box
const audio = new Audio();
const name = (speed) => (speed < 1 ? `${1 / speed}× slower` : speed > 1 ? `${speed}× faster` : "Normal");
const speedFor = (view) => Number($("speed").value) || view.speed;

$("speed").append(
  element("option", { value: "" }, "Auto"),
  ...SPEEDS.map((speed) => element("option", { value: speed }, name(speed))),
);

export function suggestSpeed(speed) {
  $("speed").options[0].textContent = `Auto: ${name(speed).toLowerCase()}`;
}

export const isPlaying = () => !audio.paused;
export const stop = () => audio.pause();

export function playView(filename, view, box, playhead) {
  const speed = speedFor(view);
  const isLong = (view.stop - view.start) / speed > LONG;
  const isBoxShown = box.offset > view.start && box.onset < view.stop;
  const onset = isLong && isBoxShown ? Math.max(box.onset - LEAD_IN * speed, view.start) : view.start;
  play(filename, view, { onset }, playhead);
}

// Play a box. The edges that it lacks are those of the view.
export function play(filename, view, box, playhead = $("playhead")) {
  const speed = speedFor(view);
  const start = box.onset;
  const low = box.low_frequency ?? 0;
  const band = { low, high: box.high_frequency ?? Math.max(view.top, low) };
  const source = address("sound", { filename, start, stop: box.offset ?? view.stop, ...band, speed });
  audio.src = source;
  const follow = () => {
    playhead.hidden = audio.paused || !audio.src.endsWith(source);
    playhead.style.left = across(view, start + audio.currentTime * speed);
    if (!playhead.hidden) requestAnimationFrame(follow);
  };
  audio.play().then(follow, (error) => {
    // Other errors are normal: no sound before the first key, and one sound interrupting another.
    if (error.name === "NotSupportedError") tell("This part could not be played.", true);
  });
}
