// Mouse and touch on the spectrogram: moving an edge, drawing a missed call, or clicking.
import { place } from "./plot.js";
import { $, clamp } from "./shared.js";

const CLICK = 4; // pixels that a pointer may move in a click
const LEVEL = 12; // a stroke that rises or falls by fewer pixels gives only times

export function watchDrags(current, { moveEdge, edgeMoved, drawn, clicked }) {
  const stage = $("stage");
  stage.onpointerdown = (down) => {
    const { view } = current;
    if (!view || down.button !== 0 || !down.isPrimary || down.target.closest("button")) return;
    const { left, bottom, width, height } = stage.getBoundingClientRect();
    const seconds = (pixels) => (pixels / width) * (view.stop - view.start);
    const timeAt = (x) => Number((view.start + seconds(clamp(x - left, 0, width))).toFixed(6));
    const frequencyAt = (y) => Number((clamp((bottom - y) / height, 0, 1) * view.top).toPrecision(4));
    const { edge } = down.target.dataset;
    const [before, frame] = [{ ...current.box }, $("box").getBoundingClientRect()];
    let [box, hasMoved] = [null, false];

    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (move) => {
      if (current.view !== view) return;
      const [dx, dy] = [move.clientX - down.clientX, move.clientY - down.clientY];
      hasMoved ||= Math.hypot(dx, dy) >= (edge ? 1 : CLICK);
      if (!hasMoved) return;
      // An edge moves as far as the pointer does, wherever its handle was grabbed.
      if (edge === "onset" || edge === "offset") {
        return moveEdge(edge, timeAt((edge === "onset" ? frame.left : frame.right) + dx));
      }
      if (edge) return moveEdge(edge, frequencyAt((edge === "low_frequency" ? frame.bottom : frame.top) + dy));
      const [onset, offset] = [timeAt(down.clientX), timeAt(move.clientX)].sort((a, b) => a - b);
      const [low, high] = [frequencyAt(down.clientY), frequencyAt(move.clientY)].sort((a, b) => a - b);
      const hasBand = ((high - low) / view.top) * height > LEVEL;
      const band = hasBand ? { low_frequency: low, high_frequency: high } : {};
      box = offset - onset >= seconds(2) ? { onset, offset, ...band } : null;
      $("drawing").hidden = !box;
      if (box) place($("drawing"), box, view);
    };
    stage.onpointerup = stage.onpointercancel = ({ type }) => {
      stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
      $("drawing").hidden = true;
      if (current.view !== view) return;
      if (edge) return edgeMoved(before);
      if (type === "pointercancel") return; // the touch scrolled the page
      if (box) return drawn(box);
      const missedCall = down.target.closest(".added")?.querySelector("button");
      if (!hasMoved) missedCall ? missedCall.click() : clicked(timeAt(down.clientX));
    };
  };
}
