import { html, svg } from "./dom.js";
import { grouped, timeText } from "./format.js";

const WIDTH = 600;
const HEIGHT = 110;

/** @typedef {{time: string, value: string}} Point One for each period in which anything happened. */

/**
 * Values over time: a level as a line of steps, or an amount for each period as bars.
 * @param {string} title
 * @param {Point[]} points Oldest first, and at least one.
 * @param {number} periodMs
 * @param {string | null} start A level's value before the first period. Null for amounts.
 */
export function chart(title, points, periodMs, start) {
  const isLevel = start !== null;
  const values = [...(isLevel ? [start] : []), ...points.map(({ value }) => value)].map(BigInt);
  const least = values.reduce((a, b) => (b < a ? b : a));
  const most = values.reduce((a, b) => (b > a ? b : a));
  const floor = isLevel ? least : 0n;
  const first = points[0]?.time ?? "";
  const end = Date.parse(points.at(-1)?.time ?? "") + periodMs;
  const xOf = (/** @type {number} */ time) =>
    ((time - Date.parse(first)) / (end - Date.parse(first))) * WIDTH;
  const yOf = (/** @type {string} */ value) =>
    most === floor
      ? HEIGHT / 2
      : HEIGHT - 2 - (Number(BigInt(value) - floor) / Number(most - floor)) * (HEIGHT - 6);

  /** @param {Point} point */
  const bar = ({ time, value }) => {
    const left = xOf(Date.parse(time));
    const width = Math.max(1, Math.min(40, 0.85 * (xOf(Date.parse(time) + periodMs) - left)));
    const label = svg("title", {}, `${timeText(time)}: ${grouped(value)}`);
    return svg(
      "rect",
      { class: "filled", x: left, width, y: yOf(value), height: HEIGHT - yOf(value) },
      label,
    );
  };
  const steps = points.map(
    ({ time, value }) => `H${xOf(Date.parse(time) + periodMs / 2)}V${yOf(value)}`,
  );
  const [low, high] = [least, most].map((value) => grouped(String(value)));
  let range =
    least === most ? `${high} in each period that has any` : `from ${low} to ${high} a period`;
  if (isLevel) {
    const ends = `${grouped(start)} at the start, and ${grouped(points.at(-1)?.value)} at the end`;
    range = least === most ? `${high} at the start, and after each period` : ends;
  }
  return html(
    "figure",
    {},
    html("figcaption", {}, html("b", {}, title), `: ${range}`),
    svg(
      "svg",
      {
        class: "chart",
        role: "img",
        "aria-label": `${title}: ${range}`,
        viewBox: `0 0 ${WIDTH} ${HEIGHT + 18}`,
      },
      svg("line", { class: "axis", x2: WIDTH, y1: HEIGHT, y2: HEIGHT }),
      isLevel
        ? svg("path", { class: "line", d: `M0 ${yOf(start)}${steps.join("")}H${WIDTH}` })
        : points.filter(({ value }) => value !== "0").map(bar),
      svg("text", { y: HEIGHT + 14 }, timeText(first)),
      svg(
        "text",
        { x: WIDTH, y: HEIGHT + 14, "text-anchor": "end" },
        timeText(new Date(end).toISOString()),
      ),
    ),
  );
}
