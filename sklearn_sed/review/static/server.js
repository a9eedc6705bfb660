// Requests to the server. Each is safe to repeat, and is sent again until the server answers.
import { $, sleep } from "./shared.js";

const SLOW = 3000; // milliseconds after which the page says that it is waiting
const FIRST_TIMEOUT = 30_000;
const RETRY_AFTER = 500;
export const server = { fingerprint: null };
const waiting = new Set(); // the requests without an answer

export const isStalled = () => !$("connection").hidden;
const hasUnsaved = () => [...waiting].some(({ method }) => method !== "GET");
window.onbeforeunload = (event) => void (hasUnsaved() && event.preventDefault());

function showConnection() {
  const states = [...waiting].map(({ state }) => state);
  const cause = states.includes("down")
    ? `The server has stopped. Run the command again, with --port ${location.port}, and this page will carry on.`
    : states.includes("slow") && "Waiting for the server, which is slow to answer.";
  const unsaved = hasUnsaved() ? " Your answer may not be saved yet, so keep this tab open." : "";
  $("connection").hidden = !cause;
  $("connection").textContent = cause ? cause + unsaved : "";
}

export function address(path, query) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== "");
  return `/api/${path}?${new URLSearchParams(given)}`;
}

async function send(url, method, body, timeout) {
  const headers = { "Content-Type": "application/json" };
  if (server.fingerprint) headers["X-Review"] = server.fingerprint;
  const signal = AbortSignal.timeout(timeout);
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) });
  return { status: response.status, reply: await response.json() };
}

// Resolves to the reply. If the server refuses, the error has `status` and `wasRepeated`.
export async function ask(path, query, method = "GET", body = undefined) {
  const request = { method, state: "sent" };
  const enter = (state) => {
    request.state = state;
    showConnection();
  };
  waiting.add(request);
  const timer = setTimeout(() => request.state === "sent" && enter("slow"), SLOW);
  let [result, wasRepeated, timeout] = [null, false, FIRST_TIMEOUT];
  while (!result) {
    try {
      result = await send(address(path, query), method, body, timeout);
    } catch (error) {
      wasRepeated = true;
      if (error.name === "TypeError") enter("down");
      else timeout *= 2;
      await sleep(RETRY_AFTER);
    }
  }
  clearTimeout(timer);
  waiting.delete(request);
  showConnection();
  if (result.status === 200) return result.reply;
  throw Object.assign(new Error(result.reply.error), { status: result.status, wasRepeated });
}
