// Running the user's actions one at a time, in the order in which they were asked for.
import { isStalled } from "./server.js";
import { $, tell } from "./shared.js";

let last = Promise.resolve();
let unfinished = 0;
let screenNumber = 0; // rises once an action that showed other detections has ended
let hasNewScreen = false;

export const isBusy = () => unfinished > 0;
export const screenChanged = () => void (hasNewScreen = true);

// An action marked `judges` runs only on the screen that the user saw when asking for it.
export function perform(action, { judges = false } = {}) {
  const seen = screenNumber;
  unfinished++;
  document.body.ariaBusy = true;
  last = last.then(async () => {
    try {
      if (!judges || seen === screenNumber) await action();
      else $("status").append(" A second answer came too soon, and was ignored.");
    } catch (error) {
      tell(error.message, true);
    }
    if (hasNewScreen) screenNumber++;
    hasNewScreen = false;
    document.body.ariaBusy = --unfinished > 0;
  });
}

// Keys and buttons are refused while the server is away: they would all run at once on its return.
export function request(action, options) {
  if (isBusy() && isStalled()) tell("That was ignored, because the page is waiting for the server.");
  else perform(action, options);
}
