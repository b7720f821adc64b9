import { html, joined } from "./dom.js";
import { grouped, printable } from "./format.js";
import { Page } from "./page.js";
import {
  doerOf,
  entryLink,
  namedLink,
  objectLink,
  revertMark,
  table,
  timeElement,
} from "./widgets.js";

const ROWS_PER_PAGE = 10;

/**
 * What an owner has lost and gained up to the moment, and to whom, the latest first. Null if nothing.
 * @param {Ask} ask
 * @param {import("./address.js").Address} address
 * @param {Moment} moment
 * @param {string} serial
 */
export async function dealingsOf(ask, address, moment, serial) {
  const page = new Page(address, "deals", ROWS_PER_PAGE);
  const rows = (await ask("dealings", { at: moment.at, serial, ...page.options })).reverse();
  if (rows.length === 0 && page.offset === 0) return null;
  /** @param {Dealing} row */
  const cells = (row) => {
    const isLoss = row.event === "lost";
    const other = namedLink(address, row.other, row.other_generation, row.other_name) ?? row.place;
    const isOfNobody = ["made", "brought back", "destroyed"].includes(row.place ?? "");
    return [
      timeElement(row.time),
      html("span", { class: isLoss ? "bad" : "good" }, row.event),
      row.field === null
        ? objectLink(address, row)
        : `${printable(row.field)} × ${grouped(row.amount)}`,
      isOfNobody ? other : [isLoss ? "to " : "from ", other],
      doerOf(address, row),
      joined([entryLink(address, row.id, row.action), revertMark(address, row)], " "),
      namedLink(address, row.holder, row.holder_generation, row.holder_name) ?? row.place_now,
    ];
  };
  const headings = ["Time", "Event", "What", "To or from", "By", "Entry", "Now with"];
  return [
    table(
      headings.map((heading) => ({ heading })),
      page.shown(rows).map(cells),
    ),
    page.links(rows, ["Later", "Earlier"]),
  ];
}
