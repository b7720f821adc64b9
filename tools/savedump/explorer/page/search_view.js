import { html } from "./dom.js";
import { Filters, PLACE_FIELDS, SEARCH_FIELDS, searchIn, searchOptions } from "./filters.js";
import { counted, grouped } from "./format.js";
import { Page } from "./page.js";
import { emptyState, Panel } from "./panel.js";
import { idLink, link, table } from "./widgets.js";

/** @typedef {import("./address.js").Address} Address */

const QUANTITIES = ["count", "sum", "amount", "bytes"];
const PLACE_COLUMNS = ["map", "location.x", "location.y"];

/**
 * The objects of one group.
 * @param {Address} address
 * @param {string} value
 */
function membersOf(address, value) {
  const field = address.get("group-by");
  const ungrouped = address.with({ "group-by": undefined, sum: undefined, offset: undefined });
  const operand = /^[\w.:-]+$/.test(value) ? value : `"${value}"`;
  const where = [address.get("where"), `${field}=${operand}`].filter(Boolean).join("; ");
  return ungrouped.with({ where });
}

/**
 * @param {Address} address
 * @param {TextRow[]} rows
 * @param {boolean} isList Rather than totals.
 */
function resultTable(address, rows, isList) {
  const keys = Object.keys(rows[0] ?? {});
  // The name of a link's target goes in the link's own cell.
  const isOfLink = (/** @type {string} */ name) => keys.some((key) => name === `${key}_name`);
  const names = keys.filter((name) => name !== "generation" && !isOfLink(name));
  const columns = names.map((name) => {
    const isSorted = isList && address.get("sort") === name;
    const isFalling = address.get("desc") !== "";
    const label = name + (isSorted ? (isFalling ? " ↓" : " ↑") : "");
    const sorted = address.with({ sort: name, desc: isSorted && !isFalling, offset: undefined });
    const heading = isList ? html("a", { href: sorted.href, "data-key": name }, label) : label;
    return { heading, isNumber: QUANTITIES.includes(name) };
  });
  /** @type {(row: TextRow, name: string) => import("./dom.js").Child} */
  const cell = (row, name) => {
    const value = row[name] ?? null;
    const group = row[address.get("group-by").replace(/^object\./, "")];
    // The map of a thing that is held is stale, and its location is within its holder.
    if (value === null || (row.parent && PLACE_COLUMNS.includes(name))) return null;
    if (name === "count" && group && !/["\\]/.test(group))
      return link(membersOf(address, group), grouped(value));
    if (QUANTITIES.includes(name)) return grouped(value);
    if (name === "name" && row.serial) return idLink(address, row.serial, value);
    const target = row[`${name}_name`];
    if (target)
      return html(
        "span",
        {},
        idLink(address, value, target),
        " ",
        html("span", { class: "id faint" }, value),
      );
    return name !== "name" && /^0x[0-9A-F]{8}(:\d+)?$/.test(value) ? idLink(address, value) : value;
  };
  return table(
    columns,
    rows.map((row) => names.map((name) => cell(row, name))),
  );
}

/** @implements {View} */
export class SearchView {
  #filters = new Filters(
    [
      ...SEARCH_FIELDS,
      ...PLACE_FIELDS,
      { name: "fields", label: "Columns", example: "name,hue" },
      { name: "group-by", label: "Group by", example: "type" },
      { name: "sum", label: "Sum", example: "amount" },
    ],
    "Search",
  );
  #panel = new Panel();

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    this.element = html("div", {}, this.#filters.element, this.#panel.element);
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#filters.show(address, moment);
    const filters = {
      at: moment.at,
      "as-text": true,
      ...searchOptions(address),
      ...address.pick(["map", "area"]),
    };
    const isList = !address.get("group-by") && !address.get("sum");
    const shape = address.pick(isList ? ["fields", "sort", "desc"] : ["group-by", "sum"]);
    const page = new Page(address);
    const onMap = address.to("map", { ...searchIn(address), ...address.pick(["map", "area"]) });
    this.#panel.load(async (ask) => {
      const rows = await ask("find", { ...filters, ...shape, ...page.options });
      if (rows.length === 0 && page.offset === 0) return this.#nothingFound(address);
      const isAllHere = isList && page.isWhole(rows);
      const count = isAllHere
        ? rows.length
        : (await ask("find", { ...filters, count: true }))[0]?.count;
      return [
        html("h2", {}, counted(count ?? 0, "object")),
        html("p", {}, link(onMap, "Show them on the map")),
        page.range(rows),
        resultTable(address, page.shown(rows), isList),
        page.links(rows),
      ];
    });
  }

  /** @param {Address} address */
  #nothingFound(address) {
    return emptyState(
      "Nothing matches at this moment.",
      this.save.snapshots.length > 1 && " If it is lost, slide back to when it was there.",
      address.get("name") && " Many items have no name of their own, so try its type too.",
    );
  }
}
