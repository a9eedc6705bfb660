// Playback, and the line that follows it.
import { across } from "./plot.js";
import { $, address, element, tell } from "./shared.js";

const SPEEDS = [0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100];
const audio = new Audio();
const name = (speed) => (speed < 1 ? `${1 / speed}× slower` : speed > 1 ? `${speed}× faster` : "Normal");

$("speed").append(
  element("option", { value: "" }),
  ...SPEEDS.map((speed) => element("option", { value: speed }, name(speed))),
);

export function suggestSpeed(speed) {
  $("speed").options[0].textContent = `Auto: ${name(speed).toLowerCase()}`;
}

export const isPlaying = () => !audio.paused;
export const stop = () => audio.pause();

export function play(filename, view, box = {}) {
  const speed = Number($("speed").value) || view.speed;
  const start = box.onset ?? view.start;
  const band = { low: box.low_frequency ?? 0, high: box.high_frequency ?? view.top };
  const source = address("sound", { filename, start, stop: box.offset ?? view.stop, ...band, speed });
  audio.src = source;
  const follow = () => {
    if (!audio.src.endsWith(source)) return;
    $("playhead").hidden = audio.paused;
    $("playhead").style.left = across(view, start + audio.currentTime * speed);
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.play().then(follow, (error) => {
    // A browser plays nothing before the first key, and the next sound cuts this one short.
    if (error.name === "NotSupportedError") tell("This stretch could not be played.", true);
  });
}
