// Values as text.

/**
 * "1,234,567". A whole number that is given as text stays exact beyond 2^53.
 * @param {number | string | null | undefined} number
 */
export function grouped(number) {
  const text = String(number ?? "");
  return /^-?\d+$/.test(text) ? BigInt(text).toLocaleString("en-US") : text;
}

/**
 * "1 item", "2,000 items"
 * @param {number | string} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

/**
 * An ID as savedump writes it: "0x40000001:3".
 * @param {number} serial
 * @param {number | null} generation
 */
export function idText(serial, generation) {
  const hex = `0x${serial.toString(16).toUpperCase().padStart(8, "0")}`;
  return generation ? `${hex}:${generation}` : hex;
}

/**
 * Times are in UTC, so that they mean the same to all who read a ticket.
 * @param {string} time As the API gives it.
 */
export function timeText(time) {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}

/**
 * A time as it is printed stands for all of its second, so that it takes in what was printed by it.
 * @param {string} text
 */
export function endOfSecond(text) {
  return text.replace(/(:\d\d:\d\d) UTC$/, "$1.999 UTC");
}

/**
 * "40 s", "3 min", "5 h"
 * @param {number} ms
 */
export function durationText(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200
    ? `${Math.floor(seconds / 60)} min`
    : `${grouped(Math.floor(seconds / 3600))} h`;
}

/**
 * A .NET class without its namespace.
 * @param {string | null} type
 */
export function shortType(type) {
  return (type ?? "").replace(/^.*\./, "");
}

/**
 * Controls, and the marks that would reorder the text round them, are shown as escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {{type: string | null, name: string | null}} object */
export function nameOf(object) {
  return printable(object.name || shortType(object.type) || "gone");
}

/**
 * @param {number} map
 * @param {string | null} name
 */
export function mapText(map, name) {
  return name ?? `Map ${map}`;
}
