import { asker } from "./api.js";
import { html, joined } from "./dom.js";
import { counted, grouped, idText } from "./format.js";
import { selectorOf, snapshotBefore } from "./moment.js";
import { Page } from "./page.js";
import { emptyState, Panel } from "./panel.js";
import {
  doerOf,
  entryLink,
  idLink,
  link,
  objectLink,
  ownerOf,
  remedyElement,
  revertMark,
  table,
  timeElement,
} from "./widgets.js";

/** @typedef {import("./address.js").Address} Address */

/**
 * One page, as far as a snapshot.
 * @typedef {{rows: HistoryRow[], through: number | undefined, notes: Set<string>}} Story
 */

const ROWS_PER_PAGE = 10;
const LIVE_STORY_LASTS_MS = 5000;

/**
 * What else a row's entry did, with the others that it involved.
 * @param {Address} address
 * @param {HistoryRow} row
 */
function detailsOf(address, row) {
  /** @param {Named & Owned} object */
  const withOwner = (object) => {
    const owner = ownerOf(address, object);
    return html("span", {}, objectLink(address, object), owner && [", held by ", owner]);
  };
  const lists = /** @type {const} */ (["with", "from", "to", "lost", "got"]).map((label) => {
    const isOwnersOwn = label === "with" || label === "got";
    const objects = row[label].map((one) =>
      isOwnersOwn ? objectLink(address, one) : withOwner(one),
    );
    return objects.length > 0 && html("span", {}, `${label} `, joined(objects, ", "));
  });
  const fields = row.event === "changed" ? row.fields.filter((field) => field !== "children") : [];
  const more = row.left_out > 0 && `and ${counted(row.left_out, "more object")}`;
  return joined([fields.join(", "), ...lists, more], "; ");
}

/** What happened to one object and who did it, the latest first; and the commands that undo that. */
export class ObjectHistory {
  #panel = new Panel("History");
  #remedy = new Panel();
  element = this.#panel.element;

  // It covers all time and is slow to work out, so it is kept while the slider moves within that.
  /** @type {{story: Story, subject: string, state: string, readAt: number} | undefined} */
  #kept;
  /** @type {{story: Story, question: string} | undefined} */
  #remedied;

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    if (save.settings.kind === "data directory") this.element.append(this.#remedy.element);
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} id With its generation, if that is known.
   * @param {string} state Any text that changes when the object does.
   */
  async read(address, moment, id, state) {
    const page = new Page(address, "events", ROWS_PER_PAGE);
    // Later pages count back from where the first did. An abandoned moment has a past of its own.
    const end =
      Number(address.get("events-at")) || (moment.isAbandoned ? moment.snapshot : undefined);
    const subject = `${id} ${page.offset} ${end}`;
    if (this.#kept?.subject === subject) {
      const { story, readAt } = this.#kept;
      const isCovered = end !== undefined || (moment.snapshot ?? 0) <= (story.through ?? 0);
      const isFresh =
        this.#kept.state === state && performance.now() - readAt < LIVE_STORY_LASTS_MS;
      if (isCovered || (moment.isLive && isFresh)) return story;
    }
    /** @type {Set<string>} */
    const notes = new Set();
    const through = end ?? moment.newest;
    const at = this.save.hasLedger ? through : undefined;
    const rows = await asker(notes)("history", { serial: id, at, ...page.options });
    const story = { rows: rows.reverse(), through, notes };
    this.#kept = { story, subject, state, readAt: performance.now() };
    return story;
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} id
   * @param {string} state
   */
  show(address, moment, id, state) {
    this.#panel.load(async (_ask, notes) => {
      this.#remedy.element.hidden = this.#remedied === undefined;
      const story = await this.read(address, moment, id, state);
      for (const note of story.notes) notes.add(note);
      // A bare serial stands for the last object that has had it.
      const own = story.rows.find((row) => row.serial === Number(id));
      this.#showRemedy(address, moment, own ? idText(own.serial, own.generation) : id, story);
      const fromSameEnd = address.with({ "events-at": this.save.hasLedger && story.through });
      const page = new Page(fromSameEnd, "events", ROWS_PER_PAGE);
      const rows = page.shown(story.rows);
      if (rows.length === 0) return emptyState("Nothing more has happened to it.");
      return [
        this.#table(address, moment, id, rows),
        page.links(story.rows, ["Later", "Earlier"]),
      ].flat();
    });
  }

  /** @param {HistoryRow} row */
  #snapshotOf({ snapshot }) {
    if (typeof snapshot !== "string") return snapshot ?? Number.POSITIVE_INFINITY;
    return this.save.snapshots.find(({ path }) => path === snapshot)?.snapshot ?? 0;
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} id
   * @param {HistoryRow[]} rows Some may be of the stacks that it came from.
   */
  #table(address, moment, id, rows) {
    const [serial, generation] = id.split(":").map(Number);
    const canMend = this.save.settings.kind === "data directory" && !moment.isAbandoned;
    const ofEntries = moment.isAbandoned ? address : address.with({ at: undefined });
    /** @param {HistoryRow} row */
    const keyOf = (row) => (row.id !== null ? `#${row.id}` : String(row.snapshot));
    /** @param {HistoryRow} row */
    const cells = (row) => {
      const before = snapshotBefore(this.save.snapshots, this.#snapshotOf(row), row.abandoned);
      const isSource = row.serial !== serial || row.generation !== (generation ?? row.generation);
      const holder =
        ownerOf(address, row) ??
        (row.parent !== null && idLink(address, idText(row.parent, row.parent_generation)));
      const details = detailsOf(address, row);
      const isWayBack = canMend && !isSource && !row.abandoned && row.event !== "vanished";
      const abandoned = row.abandoned && html("span", { class: "mark" }, "abandoned");
      return [
        timeElement(row.time),
        [
          isSource && objectLink(address, row),
          isSource && ": ",
          row.event,
          details.length > 0 && ": ",
          ...details,
        ],
        doerOf(address, row),
        joined(
          [
            row.id !== null && entryLink(ofEntries, row.id, row.action ?? ""),
            revertMark(address, row),
            abandoned,
          ],
          " ",
        ),
        joined([holder, row.place], " · "),
        grouped(row.amount),
        joined(
          [
            before && link(address.with({ at: selectorOf(this.save, before) }), "Just before"),
            isWayBack && link(address.with({ "back-to": keyOf(row) }), "Back to this"),
          ],
          " · ",
        ),
      ];
    };
    const columns = ["Time", "Event", "By", "Entry", "Then with", "Amount", "Go to"].map(
      (heading) => ({ heading, isNumber: heading === "Amount" }),
    );
    const element = table(columns, rows.map(cells));
    const isLater = rows.map((row) => this.#snapshotOf(row) > (moment.snapshot ?? 0));
    for (const [i, line] of element.querySelectorAll("tbody tr").entries()) {
      const row = rows[i];
      line.classList.toggle("later", isLater[i]);
      line.classList.toggle("chosen", row !== undefined && keyOf(row) === address.get("back-to"));
    }
    return [
      element,
      isLater.includes(true) &&
        html("p", {}, "Rows in italics come after the moment that is shown."),
    ];
  }

  /**
   * For the row that is chosen, or else for each earlier owner.
   * @param {Address} address
   * @param {Moment} moment
   * @param {string} serial
   * @param {Story} story
   */
  #showRemedy(address, moment, serial, story) {
    const chosen = address.get("back-to");
    const row = chosen.startsWith("#") ? { id: chosen } : { at: chosen };
    const question = { serial, ...(moment.isAbandoned ? { at: moment.at } : row) };
    const isShown =
      this.#remedied?.story === story && this.#remedied.question === JSON.stringify(question);
    if (isShown || !this.#remedy.element.parentElement) return;
    this.#remedied = { story, question: JSON.stringify(question) };
    this.#remedy.element.hidden = false;
    this.#remedy.load(async () => [
      ...(await asker()("remedy", question)).map(remedyElement),
      chosen &&
        html(
          "p",
          {},
          link(address.with({ "back-to": undefined }), "Choose an earlier owner instead"),
        ),
    ]);
  }
}
