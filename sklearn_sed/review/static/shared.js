// Building elements and formatting numbers. Users' text only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// An item's box after its verdict, which may have moved or relabelled it.
export const boxOf = (item) => (item.verdict ?? item).box;
export const isSameItem = (a, b) => a.index === b.index && (a.index !== null || a.verdict.id === b.verdict.id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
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
