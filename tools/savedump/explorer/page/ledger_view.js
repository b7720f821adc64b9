import { asker } from "./api.js";
import { changeList } from "./changes.js";
import { html, joined } from "./dom.js";
import { Filters, OWNER_FIELD, PLACE_FIELDS } from "./filters.js";
import { counted, grouped, idText, printable } from "./format.js";
import { Page } from "./page.js";
import { emptyState, Panel } from "./panel.js";
import { doerOf, entryLink, link, remedyElement, revertMark, timeElement } from "./widgets.js";

/** @typedef {import("./address.js").Address} Address */

const OBJECTS_OF_OPENED_ENTRY = 200;

export const TIME_FIELDS = [
  { name: "since", label: "Since", example: "1h ago", look: "time" },
  { name: "until", label: "Until", example: "2026-03-01 14:05 UTC", look: "time" },
];

/**
 * @param {Address} address
 * @param {Entry} entry
 * @param {Page | undefined} objects Which of them are listed, if the entry has been opened.
 */
function entryArticle(address, entry, objects) {
  const opened = address.to("ledger", { since: `#${entry.id}`, until: `#${entry.id}`, open: true });
  const doer = doerOf(address, entry);
  const actor = entry.actor !== null && idText(entry.actor, entry.actor_generation);
  const narrowed = address.with({ offset: undefined, id: undefined });
  const remarks = [
    ...entry.totals.flatMap(({ quantity, minted, burned }) => [
      minted !== 0 && `minted ${grouped(minted)} ${quantity}`,
      burned !== 0 && `burned ${grouped(burned)} ${quantity}`,
    ]),
    entry.reverts.length > 0 && `takes back ${counted(entry.reverts.length, "transaction")}`,
    !objects && entry.left_out > 0 && link(opened, `and ${counted(entry.left_out, "more object")}`),
    entry.partial && "and changes that the ledger does not hold",
  ];
  return html(
    "article",
    {},
    html(
      "h3",
      { class: "row" },
      entryLink(address, entry.id),
      html("span", { class: "faint" }, timeElement(entry.time)),
      html("span", {}, html("b", {}, printable(entry.action)), doer && [" by ", doer]),
      revertMark(address, entry),
      actor &&
        !address.get("actor") &&
        html(
          "a",
          { href: narrowed.with({ actor }).href, "data-key": `actor ${entry.id}` },
          "Only this actor",
        ),
    ),
    objects?.range(entry.changes),
    changeList(address, objects?.shown(entry.changes) ?? entry.changes, "log"),
    objects?.links(entry.changes),
    remarks.some(Boolean) && html("p", {}, joined(remarks, "; ")),
  );
}

/** @implements {View} */
export class LedgerView {
  #filters = new Filters(
    [
      { name: "actor", label: "Actor", example: "a name or an ID" },
      { name: "object", label: "Object", example: "0x40000001:3" },
      OWNER_FIELD,
      { name: "action", label: "Action", example: "give" },
      { name: "staff", label: "Staff", example: "a Unix user" },
      ...PLACE_FIELDS,
      ...TIME_FIELDS,
      { name: "id", label: "Entries", example: "12,15" },
    ],
    "Filter",
    { open: undefined, objects: undefined },
  );
  #remedy = new Panel();
  #panel = new Panel();

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    this.element = html(
      "div",
      {},
      save.hasLedger && [this.#filters.element, this.#remedy.element],
      this.#panel.element,
    );
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#filters.show(address, moment);
    if (!this.save.hasLedger)
      return this.#panel.load(async () =>
        emptyState(`A ${this.save.settings.kind} has no ledger.`),
      );
    const filters = address.pick(this.#filters.names);
    const asked = {
      at: moment.at,
      ...filters,
      staff: filters.staff?.replace(/^staff | \(.*\)$/g, ""),
    };
    const page = new Page(address);
    const objects = address.get("open")
      ? new Page(address, "objects", OBJECTS_OF_OPENED_ENTRY)
      : undefined;
    this.#remedy.markOutdated();
    this.#panel.load(async (ask) => {
      const listing = ask("log", {
        ...asked,
        "as-text": true,
        ...page.options,
        objects: objects?.options.limit,
        "objects-offset": objects?.offset,
      });
      const entries = (await listing.catch((error) => this.#withdrawRemedy(error))).reverse();
      this.#showRemedy(Object.values(filters).some(Boolean) && asked);
      if (entries.length === 0 && page.offset === 0)
        return emptyState("No entry of the ledger matches, up to this moment.");
      return [
        page.range(entries),
        ...page.shown(entries).map((entry) => entryArticle(address, entry, objects)),
        page.links(entries, ["Newer", "Older"]),
      ];
    });
  }

  /**
   * @param {unknown} error That of the list, which is thrown on.
   * @returns {never}
   */
  #withdrawRemedy(error) {
    this.#remedy.element.hidden = true;
    throw error;
  }

  /** @param {Options | false} filters */
  #showRemedy(filters) {
    const hint =
      "The latest come first. Filter them, or pick one by its number, for the command that takes them back.";
    this.#remedy.element.hidden = false;
    this.#remedy.load(async () =>
      filters ? (await asker()("remedy", filters)).map(remedyElement) : html("p", {}, hint),
    );
  }
}
