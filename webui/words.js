/** Numbers and times as people read them. */

const SPANS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const span = (seconds) => SPANS.find(([, size]) => seconds >= size) ?? SPANS.at(-1);

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const percent = (share, digits = 0) => share.toLocaleString("en", { style: "percent", maximumFractionDigits: digits });
export const bytes = (size) => (size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${number(Math.round(size / 1e5) / 10)} MB`);
export const dollars = (value) => value.toLocaleString("en", { style: "currency", currency: "USD" });
export const signed = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: 0, signDisplay: "exceptZero" }).replace("-", "−");
export const moment = (at) => new Date(at * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const phrase = (code = "") => code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");

export function duration(seconds) {
  const [unit, size] = span(seconds);
  return count(Math.round((10 * seconds) / size) / 10, unit);
}

export function since(seconds) {
  const [unit, size] = span(seconds);
  return size === 1 ? "just now" : `${count(Math.floor(seconds / size), unit)} ago`;
}

export function forecast(next) {
  if (!next) return "";
  const goal = next.until === "search" ? "the next search" : "a verdict";
  if (next.messages === null) return `${duration(next.days * 86400)} until ${goal}.`;
  const messages = `${next.until === "verdict" ? "About " : ""}${count(next.messages, "more message")} until ${goal}`;
  if (next.days === null) return `${messages}. Keep using Agent Zero as usual.`;
  return `${messages}, or ${next.days < 1 ? "under a day" : count(Math.round(next.days), "day")} at your recent pace.`;
}
