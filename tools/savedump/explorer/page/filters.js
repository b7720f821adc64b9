import { Address } from "./address.js";
import { asker } from "./api.js";
import { html } from "./dom.js";
import { counted, shortType } from "./format.js";

/** @typedef {{name: string, label: string, example?: string, isType?: boolean, look?: string}} Field */

/** @type {Field} */
export const TYPE_FIELD = { name: "type", label: "Type", example: "any", isType: true };

/** @type {Field[]} */
export const PLACE_FIELDS = [
  { name: "map", label: "Map", example: "0" },
  { name: "area", label: "Area", example: "x1,y1,x2,y2" },
];

/** @type {Field} */
export const OWNER_FIELD = { name: "owner", label: "Owner", example: "a name or an ID" };

/** @type {Field[]} What a search and the map both take. */
export const SEARCH_FIELDS = [
  { name: "name", label: "Name contains", example: "sword" },
  TYPE_FIELD,
  { name: "where", label: "Where", example: "amount>100; hue!=0" },
  OWNER_FIELD,
];

/**
 * Those fields as the address has them.
 * @param {Address} address
 */
export function searchIn(address) {
  return address.pick(SEARCH_FIELDS.map((field) => field.name));
}

/**
 * The same as a command takes them. A `;` between quotes parts no conditions.
 * @param {Address} address
 */
export function searchOptions(address) {
  const conditions = address.get("where").match(/(?:"[^"]*"|[^;])+/g) ?? [];
  return { ...searchIn(address), where: conditions.map((part) => part.trim()) };
}

/** A form whose fields are options of the address. */
export class Filters {
  /** @type {Map<string, HTMLInputElement>} */
  #inputs = new Map();
  #types = html("datalist", { id: "types" });
  /** @type {Moment | undefined} */
  #moment;

  /**
   * @param {Field[]} fields
   * @param {string} action The label of its button.
   * @param {Options} outdated What else changes in the address when that is pressed.
   */
  constructor(fields, action, outdated = {}) {
    this.names = fields.map((field) => field.name);
    const labels = fields.map((field) =>
      html("label", { class: field.look }, field.label, this.#inputFor(field)),
    );
    const submit = html("button", { type: "submit" }, action);
    const types = fields.some((field) => field.isType) && this.#types;
    this.element = html("form", { class: "filters" }, labels, submit, types);
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      const typed = [...this.#inputs].map(([name, input]) => [name, input.value.trim()]);
      // So that "10m ago" gives way to its time, even if that is the one from before.
      for (const input of this.#inputs.values()) input.defaultValue = input.value;
      Address.current()
        .with({ ...Object.fromEntries(typed), offset: undefined, ...outdated })
        .visit();
    });
  }

  /**
   * What is being typed stays, unless the address has changed under it.
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#moment = moment;
    for (const [name, input] of this.#inputs) {
      if (input.defaultValue === address.get(name)) continue;
      input.defaultValue = address.get(name);
      input.value = input.defaultValue;
    }
  }

  /** @param {Field} field */
  #inputFor({ name, example, isType }) {
    const input = html("input", {
      type: "text",
      name,
      placeholder: example,
      list: isType ? this.#types.id : undefined,
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
    });
    if (isType) input.addEventListener("focus", () => this.#listTypes(), { once: true });
    this.#inputs.set(name, input);
    return input;
  }

  // They are only hints, so a failure is left for the view itself to report.
  async #listTypes() {
    const types = await asker()("stats", { at: this.#moment?.at }).catch(() => []);
    const option = (/** @type {Answers["stats"][number]} */ { type, count }) =>
      html("option", { value: shortType(type) }, counted(count, "object"));
    this.#types.replaceChildren(...types.map(option));
  }
}
