import { dealingsOf } from "./dealings.js";
import { html, joined } from "./dom.js";
import { counted, grouped, idText, mapText, nameOf, printable } from "./format.js";
import { ObjectHistory } from "./object_history.js";
import { Page } from "./page.js";
import { emptyState, Panel } from "./panel.js";
import { link, linkedValue, objectLink, remedyElement, table } from "./widgets.js";

/** @typedef {import("./address.js").Address} Address */
/** @typedef {import("./dom.js").Child} Child */

const MOST_CHILDREN_SHOWN = 200;
const FIRST_ITEM_SERIAL = 0x40000000;

/**
 * @param {Address} address
 * @param {Located} outermost
 */
function placeOf(address, outermost) {
  const { map, map_name: name, x, y } = outermost;
  if (map === null || x === null || y === null) return null;
  if (name === "off-world" || name === "no map") return name;
  const mark = idText(outermost.serial, outermost.generation);
  return link(
    address.to("map", { map, spot: `${x},${y}`, mark }),
    `${mapText(map, name)} at ${x},${y}`,
  );
}

/**
 * @param {Address} address
 * @param {Answers["show"]} object
 */
function fieldTables(address, object) {
  /** @param {{field: string, value: string}} field */
  const row = ({ field, value }) =>
    html(
      "tr",
      {},
      html("td", {}, printable(field)),
      html("td", {}, html("div", { class: "value" }, linkedValue(address, value))),
    );
  return object.layers
    .filter(({ fields }) => fields.length > 0)
    .flatMap(({ layer, version, fields }) => [
      html("h3", {}, `${printable(layer)}, version ${version}`),
      html("table", { class: "fields" }, html("tbody", {}, fields.map(row))),
    ]);
}

/**
 * What an object holds. The bags that are open are listed in the address.
 * @param {Ask} ask
 * @param {Address} address
 * @param {Moment} moment
 * @param {string[]} holders The object's own ID comes last.
 * @returns {Promise<HTMLElement | null>}
 */
async function contentsOf(ask, address, moment, holders) {
  const serial = holders.at(-1) ?? "";
  const [holder, ...held] = await ask("tree", {
    at: moment.at,
    serial,
    depth: 1,
    limit: MOST_CHILDREN_SHOWN + 1,
  });
  if (!holder || held.length === 0) return null;
  const open = address.get("open").split(",").filter(Boolean);
  /** @param {Held} object */
  const item = async (object) => {
    const id = idText(object.serial, object.generation);
    const isOpen = open.includes(id) && !holders.includes(id) && object.children > 0;
    const toggled = address.with({
      open: (isOpen ? open.filter((other) => other !== id) : [...open, id]).join(),
    });
    const label = `${isOpen ? "Close" : "Open"} ${nameOf(object)}`;
    const toggle = {
      href: toggled.href,
      class: "toggle",
      "aria-label": label,
      "data-key": `toggle ${id}`,
    };
    return html(
      "li",
      {},
      object.children > 0
        ? html("a", toggle, isOpen ? "▼" : "►")
        : html("span", { class: "toggle" }),
      objectLink(address, object),
      object.children > 0 &&
        html("span", { class: "faint" }, ` · holds ${grouped(object.children)}`),
      isOpen && (await contentsOf(ask, address, moment, [...holders, id])),
    );
  };
  const all = address.to("search", { where: `parent=${idText(holder.serial, holder.generation)}` });
  return html(
    "ul",
    { class: "tree" },
    await Promise.all(held.map(item)),
    holder.children > held.length &&
      html("li", {}, link(all, `List all ${counted(holder.children, "thing")}`)),
  );
}

/** @implements {View} */
export class ObjectView {
  #heading = new Panel();
  #fields = new Panel("Fields");
  #contents = new Panel("Holds");
  #referrers = new Panel("Pointed at by");
  #present = html(
    "div",
    { class: "grid" },
    this.#fields.element,
    html("div", {}, this.#contents.element, this.#referrers.element),
  );
  #dealings = new Panel("Lost and gained");
  #history;
  #details;

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    this.#history = save.snapshots.length > 0 ? new ObjectHistory(save) : undefined;
    this.#dealings.element.hidden = true;
    this.#details = html("div", {}, this.#dealings.element, this.#history?.element, this.#present);
    this.element = html("div", {}, this.#heading.element, this.#details);
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    const asked = { at: moment.at, serial: address.get("serial") };
    for (const panel of [this.#fields, this.#contents, this.#referrers]) panel.markOutdated();
    this.#heading.load(async (ask) => {
      const chain = await ask("locate", asked).catch((error) => {
        this.#details.hidden = true;
        throw error;
      });
      const [object] = chain;
      this.#details.hidden = false;
      this.#present.hidden = !object;
      if (!object) return this.#showAbsent(address, moment);
      const shown = ask("show", { ...asked, "as-text": true });
      this.#fields.load(async () => fieldTables(address, await shown));
      const id = idText(object.serial, object.generation);
      this.#showLinks(address, moment, id);
      this.#showDealings(address, moment, chain.length === 1 ? id : "");
      this.#history?.show(address, moment, id, JSON.stringify([chain, await shown]));
      return this.#summary(address, moment, object, chain);
    });
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  async #showAbsent(address, moment) {
    const id = address.get("serial");
    const [serial = 0, generation] = id.split(":").map(Number);
    // If it fails, its own card says why.
    const story = await this.#history?.read(address, moment, id, "gone").catch(() => undefined);
    const known = story?.rows.find((row) => row.serial === serial);
    this.#history?.show(address, moment, id, "gone");
    this.#showDealings(address, moment, generation && known?.parent === null ? id : "");
    return [
      html("h1", {}, known ? nameOf(known) : id),
      known && html("p", {}, `${printable(known.type ?? "")} `, html("span", { class: "id" }, id)),
      html("p", {}, "This object does not exist at this moment."),
    ];
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} owner Empty if the object is none.
   */
  #showDealings(address, moment, owner) {
    const card = this.#dealings.element;
    if (!owner || !this.save.hasLedger) {
      card.hidden = true;
      return;
    }
    this.#dealings.load(async (ask) => {
      const rows = await dealingsOf(ask, address, moment, owner).catch((error) => {
        card.hidden = false;
        throw error;
      });
      card.hidden = rows === null;
      return rows;
    });
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} serial
   */
  #showLinks(address, moment, serial) {
    this.#contents.load(
      async (ask) =>
        (await contentsOf(ask, address, moment, [serial])) ?? emptyState("It holds nothing."),
    );
    const page = new Page(address, "refs");
    this.#referrers.load(async (ask) => {
      const rows = await ask("refs", { at: moment.at, serial, ...page.options });
      if (rows.length === 0 && page.offset === 0) return emptyState("Nothing points at it.");
      const cells = page.shown(rows).map((row) => [objectLink(address, row), printable(row.field)]);
      return [table([{ heading: "Object" }, { heading: "Field" }], cells), page.links(rows)];
    });
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {Located} object
   * @param {Located[]} chain The object, and then its holders.
   */
  #summary(address, moment, object, chain) {
    const id = idText(object.serial, object.generation);
    const holders = chain.slice(1).map((holder) => objectLink(address, holder));
    const way = [placeOf(address, chain.at(-1) ?? object), ...holders.reverse()];
    const isMobile = object.serial < FIRST_ITEM_SERIAL;
    const isOutermost = chain.length === 1 && object.map !== null;
    const amount = (object.amount ?? 1) === 1 ? "" : ` × ${grouped(object.amount)}`;
    const { kind, admin_command: admin } = this.save.settings;
    const isInThePast = moment.snapshot !== moment.newest && !moment.isAbandoned;
    const restore = {
      text: "To give back what it held at this moment, and has since been destroyed, run this, and then again with --apply:",
      command: `${admin} restore ${id} --from ${moment.snapshot}`,
    };
    return [
      html("h1", {}, nameOf(object), amount),
      html("p", {}, `${printable(object.type ?? "")} `, html("span", { class: "id" }, id)),
      way.some(Boolean) && html("p", { id: "where" }, "Where: ", joined(way, " › ")),
      html(
        "div",
        { class: "row" },
        isOutermost && link(address.to("search", { owner: id }), "All that it owns"),
        this.save.hasLedger && isMobile && link(address.to("ledger", { actor: id }), "What it did"),
        this.save.hasLedger && link(address.to("ledger", { object: id }), "What was done to it"),
      ),
      kind === "data directory" && isInThePast && isOutermost && remedyElement(restore),
    ];
  }
}
