// Talking to the server, and building elements. Users' text only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const server = { fingerprint: null };

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function address(path, query) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value != null && value !== "");
  return `/api/${path}?${new URLSearchParams(given)}`;
}

export async function ask(path, query, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  if (server.fingerprint) headers["X-Review"] = server.fingerprint;
  const response = await fetch(address(path, query), { method, headers, body: JSON.stringify(body) })
    .catch(() => {
      throw new Error("The server doesn't answer. Run the same command again, then answer again.");
    });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export function tell(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

export function clock(seconds, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export function hertz(value) {
  const short = (number) => Number(number.toPrecision(3));
  return value >= 1000 ? `${short(value / 1000)} kHz` : `${short(value)} Hz`;
}
