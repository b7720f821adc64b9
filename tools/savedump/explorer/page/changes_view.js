import { changeList } from "./changes.js";
import { html } from "./dom.js";
import { Filters, OWNER_FIELD, PLACE_FIELDS, TYPE_FIELD } from "./filters.js";
import { grouped } from "./format.js";
import { MomentFinder, selectorOf, snapshotBefore } from "./moment.js";
import { Page } from "./page.js";
import { emptyState, Panel } from "./panel.js";
import { MomentSlider } from "./time_bar.js";
import { link } from "./widgets.js";

/**
 * The ledger's entries of that time, as far as the same filters can say which.
 * @param {import("./address.js").Address} address
 * @param {Moment} since
 */
function whoDidIt(address, since) {
  const filters = { since: since.at, ...address.pick(["map", "area", "owner"]) };
  const label = `Who did what in that time${address.get("type") && ", to things of any type"}`;
  return html("p", {}, link(address.to("ledger", filters), label));
}

/**
 * What differs between an earlier moment and the one that is shown.
 * @implements {View}
 */
export class ChangesView {
  #filters = new Filters([TYPE_FIELD, OWNER_FIELD, ...PLACE_FIELDS], "Compare");
  #since;
  #panel = new Panel();

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    this.finder = new MomentFinder(save);
    this.#since = new MomentSlider(save, "since", "The earlier moment");
    const since = html("div", { class: "row" }, "Since", this.#since.elements);
    this.element = html(
      "div",
      {},
      save.snapshots.length > 1 && [since, this.#filters.element],
      this.#panel.element,
    );
  }

  /**
   * @param {import("./address.js").Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#filters.show(address, moment);
    const { snapshots, hasLedger } = this.save;
    const usual =
      snapshotBefore(snapshots, moment.snapshot ?? 0, moment.isAbandoned) ?? snapshots[0];
    const page = new Page(address);
    this.#panel.load(async (ask) => {
      if (!usual || (snapshots.length < 2 && usual.snapshot === moment.snapshot))
        return emptyState("This save holds one moment only, so there is nothing to compare.");
      const since = await this.finder.find(
        ask,
        address.get("since") || selectorOf(this.save, usual),
      );
      this.#since.show(since);
      const { objects, added, removed, changed } = await ask("diff", {
        since: since.at,
        at: moment.at,
        "as-text": true,
        ...address.pick(this.#filters.names),
        ...page.options,
      });
      if (added + removed + changed === 0)
        return emptyState("Nothing that matches differs between these two moments.");
      const isBackwards = (since.snapshot ?? 0) > (moment.snapshot ?? 0);
      const areOfOnePast = !isBackwards && (moment.isAbandoned || !since.isAbandoned);
      return [
        html(
          "h2",
          {},
          `${grouped(added)} added, ${grouped(removed)} removed, ${grouped(changed)} changed`,
        ),
        isBackwards &&
          html(
            "p",
            { class: "note" },
            "Since is the later of the two moments, so this goes backwards.",
          ),
        hasLedger && areOfOnePast && whoDidIt(address, since),
        page.range(objects),
        changeList(address, page.shown(objects), "diff"),
        page.links(objects),
      ];
    });
  }
}
