import { html } from "./dom.js";
import { grouped } from "./format.js";
import { link } from "./widgets.js";

/** One page of a list. It asks for a row more than it shows, to learn whether there are more. */
export class Page {
  /**
   * @param {import("./address.js").Address} address
   * @param {string} name That of its offset in the address.
   * @param {number} size
   */
  constructor(address, name = "offset", size = 50) {
    this.size = size;
    this.address = address;
    this.name = name;
    this.offset = Math.max(0, Number.parseInt(address.get(name), 10) || 0);
    this.options = { offset: this.offset, limit: this.size + 1 };
  }

  /**
   * @template Row
   * @param {Row[]} rows
   */
  shown(rows) {
    return rows.slice(0, this.size);
  }

  /** @param {unknown[]} rows All that were answered. */
  isWhole(rows) {
    return this.offset === 0 && rows.length <= this.size;
  }

  /**
   * "Rows 51 to 100", unless the list has no other page.
   * @param {unknown[]} rows
   */
  range(rows) {
    if (this.isWhole(rows)) return null;
    const last = this.offset + this.shown(rows).length;
    const text = `Rows ${grouped(this.offset + 1)} to ${grouped(last)}`;
    return html("p", { class: "range" }, rows.length > 0 ? text : "There are no more rows.");
  }

  /**
   * @param {unknown[]} rows
   * @param {[string, string]} labels
   */
  links(rows, [back, forth] = ["Previous", "Next"]) {
    if (this.isWhole(rows)) return null;
    /** @type {(offset: number, label: string) => HTMLElement} */
    const turn = (offset, label) => {
      const element = link(this.address.with({ [this.name]: offset > 0 && offset }), label);
      element.addEventListener("click", () => {
        const card = element.closest("section");
        if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
      });
      return element;
    };
    return html(
      "div",
      { class: "row" },
      this.offset > 0 && turn(this.offset - this.size, `← ${back}`),
      this.range(rows),
      rows.length > this.size && turn(this.offset + this.size, `${forth} →`),
    );
  }
}
