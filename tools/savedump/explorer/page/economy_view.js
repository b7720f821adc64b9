import { chart } from "./chart.js";
import { html } from "./dom.js";
import { Filters } from "./filters.js";
import { grouped, nameOf, printable, shortType } from "./format.js";
import { TIME_FIELDS } from "./ledger_view.js";
import { emptyState, Panel } from "./panel.js";
import { idLink, link, table } from "./widgets.js";

/** @typedef {import("./address.js").Address} Address */

const MOST_ROWS = 15;
const FLOWS = /** @type {const} */ (["minted", "burned", "moved"]);

/**
 * @param {string} heading
 * @param {TextRow[]} rows
 * @param {(row: TextRow) => import("./dom.js").Child} label
 */
function flowTable(heading, rows, label) {
  return table(
    [{ heading }, ...FLOWS.map((flow) => ({ heading: flow, isNumber: true }))],
    rows.map((row) => [label(row), ...FLOWS.map((flow) => grouped(row[flow]))]),
  );
}

/**
 * @param {Address} address
 * @param {Quantity} quantity
 */
function quantityReport(
  address,
  {
    quantity,
    total,
    total_before: start,
    every_ms: period,
    periods,
    by_action: actions,
    by_actor: actors,
  },
) {
  const until = address.get("until") && ` at ${printable(address.get("until"))}`;
  const sum = total === null ? "no longer conserved" : `${grouped(total)} in all${until}`;
  const heading = html("h3", {}, `${printable(quantity)}: ${sum}`);
  if (periods.length === 0)
    return [heading, html("p", {}, "None was minted, burned or moved in this time.")];
  const series = (/** @type {keyof Quantity["periods"][number]} */ column) =>
    periods.map((row) => ({ time: row.time, value: row[column] }));
  const flows = FLOWS.filter((flow) => periods.some((row) => row[flow] !== "0"));
  const entries = (/** @type {Options} */ filter) =>
    address.to("ledger", { ...address.pick(["since", "until"]), ...filter });
  return [
    heading,
    chart("Total", series("total"), period, start),
    ...flows.map((flow) => chart(`Amount ${flow}`, series(flow), period, null)),
    flowTable("Action", actions, ({ action }) => link(entries({ action }), action ?? "")),
    html("br"),
    flowTable("Actor", actors, ({ actor, name, staff }) =>
      actor ? idLink(address, actor, name ?? "") : staff ? `staff ${staff}` : "nobody",
    ),
  ];
}

/**
 * A treasury would dwarf every bar. A logged-out RunUO character is off-world too, but is an owner.
 * @param {TextRow} owner
 */
function isReserve({ owner, place }) {
  return place === "off-world" && (owner ?? "") >= "0x40000000";
}

/**
 * @param {Address} address
 * @param {TextRow[]} rows The richest first.
 */
function richestTable(address, rows) {
  const owners = rows.filter((row) => !isReserve(row)).slice(0, MOST_ROWS);
  const most = Math.max(1, Number(owners[0]?.sum));
  /** @param {TextRow} row */
  const cells = ({ owner, type = null, name = null, sum }) => {
    const bar = html("div");
    bar.style.width = `${Math.max(0, (100 * Number(sum)) / most)}%`;
    return [
      idLink(address, owner ?? "", nameOf({ type, name })),
      shortType(type),
      grouped(sum),
      bar,
    ];
  };
  const element = table(
    [
      { heading: "Owner" },
      { heading: "Type" },
      { heading: "Amount", isNumber: true },
      { heading: "" },
    ],
    owners.map(cells),
  );
  for (const cell of element.querySelectorAll("td:last-child")) cell.className = "bar";
  return element;
}

/** @implements {View} */
export class EconomyView {
  #filters;
  #richest = new Panel("Richest owners");
  #totals = new Panel("Conserved totals");
  #hasGold = false;

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    const currency = { name: "currency", label: "Currency", example: "Gold", isType: true };
    const ofLedger = [...TIME_FIELDS, { name: "every", label: "Period", example: "1h" }];
    this.#filters = new Filters(save.hasLedger ? [currency, ...ofLedger] : [currency], "Show");
    const panels = html(
      "div",
      { class: "grid" },
      this.#richest.element,
      save.hasLedger && this.#totals.element,
    );
    this.element = html("div", {}, this.#filters.element, panels);
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#filters.show(address, moment);
    const asked = { at: moment.at, "as-text": true };
    this.#richest.load(async (ask) => {
      const type = address.get("currency") || "Gold";
      if (!address.get("currency")) {
        this.#hasGold ||= (await ask("stats", { at: moment.at })).some(
          (row) => shortType(row.type) === type,
        );
        if (!this.#hasGold) return emptyState("This save has no Gold. Name its currency above.");
      }
      const query = { type, sum: "amount", "group-by": "object.owner" };
      const rows = await ask("find", { ...asked, ...query, limit: 200 });
      if (rows.every(isReserve)) return emptyState(`Nobody has any ${type}.`);
      return [
        richestTable(address, rows),
        html(
          "p",
          {},
          `${type} at any depth. Off-world items, such as a treasury, are left out. `,
          link(address.to("search", query), "List every owner"),
        ),
      ];
    });
    if (!this.save.hasLedger) return;
    this.#totals.load(async (ask) => {
      const quantities = await ask("economy", {
        ...asked,
        ...address.pick(["since", "until", "every"]),
        limit: MOST_ROWS,
      });
      if (quantities.length === 0)
        return emptyState(
          "This save has no conserved quantity. A game declares one with Conserve.",
        );
      return quantities.flatMap((quantity) => quantityReport(address, quantity));
    });
  }
}
