// The pieces that several views have.
import { button, html } from "./dom.js";
import { grouped, idText, nameOf, printable, shortType, timeText } from "./format.js";

/** @typedef {import("./address.js").Address} Address */
/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {Address} address
 * @param {Child[]} children
 */
export function link(address, ...children) {
  return html("a", { href: address.href }, children);
}

/** @param {string} time */
export function timeElement(time) {
  return html("time", { datetime: time, title: time }, timeText(time));
}

/**
 * @param {Address} from
 * @param {string} id
 * @param {string} label
 */
export function idLink(from, id, label = "") {
  const href = from.to("object", { serial: id }).href;
  return html(
    "a",
    { href, class: label ? undefined : "id", title: id, "data-key": id },
    label || id,
  );
}

/**
 * A name as a link, with the ID beside it. Null if there is no such object.
 * @param {Address} from
 * @param {number | null} serial
 * @param {number | null} generation
 * @param {string | null} name
 */
export function namedLink(from, serial, generation, name) {
  if (serial === null) return null;
  const id = idText(serial, generation);
  const beside = name && [" ", html("span", { class: "id faint" }, id)];
  return html("span", {}, idLink(from, id, printable(name ?? "")), beside || null);
}

/**
 * @param {Address} from
 * @param {Owned} object
 */
export function ownerOf(from, { owner, owner_generation: generation, owner_name: name }) {
  return namedLink(from, owner, generation, name);
}

/**
 * Its name as a link, and then its type.
 * @param {Address} from
 * @param {Named & {amount?: number | null}} object
 */
export function objectLink(from, object) {
  const amount = (object.amount ?? 1) === 1 ? "" : ` × ${grouped(object.amount)}`;
  return html(
    "span",
    {},
    idLink(from, idText(object.serial, object.generation), nameOf(object)),
    amount,
    object.name && html("span", { class: "faint" }, ` ${printable(shortType(object.type))}`),
  );
}

/**
 * A value as savedump writes it, with its IDs as links. What looks like one in a string is not.
 * @param {Address} from
 * @param {string | null} text
 * @returns {Child[]}
 */
export function linkedValue(from, text) {
  if (text === null) return [html("span", { class: "faint" }, "none")];
  return text
    .split(/("(?:[^"\\]|\\.)*"|0x[0-9A-F]{8}:\d+)/)
    .map((part) => (/^0x[0-9A-F]{8}:\d+$/.test(part) ? idLink(from, part) : part));
}

/**
 * Who made an entry of the ledger, if anyone did.
 * @param {Address} from
 * @param {Doer} doer
 */
export function doerOf(from, doer) {
  if (doer.staff !== null)
    return printable(`staff ${doer.staff}${doer.sudo_user ? ` (sudo by ${doer.sudo_user})` : ""}`);
  return namedLink(from, doer.actor, doer.actor_generation, doer.actor_name);
}

/**
 * @param {Address} from
 * @param {number} id
 * @param {string} action
 */
export function entryLink(from, id, action = "") {
  return link(from.to("ledger", { id }), `${printable(action)} #${id}`.trim());
}

/**
 * @param {Address} from
 * @param {{reverted_by: number | null}} entry
 */
export function revertMark(from, { reverted_by: id }) {
  const newest = from.with({ at: undefined }); // The revert may come after the moment.
  return id !== null && html("span", { class: "mark" }, "reverted by ", entryLink(newest, id));
}

/**
 * @param {{heading: Child, isNumber?: boolean}[]} columns
 * @param {(Child | Child[])[][]} rows
 */
export function table(columns, rows) {
  /** @param {number} column */
  const look = (column) => ({ class: columns[column]?.isNumber ? "n" : undefined });
  const headings = columns.map(({ heading }, i) =>
    html("th", { scope: "col", ...look(i) }, heading),
  );
  /** @param {(Child | Child[])[]} cells */
  const row = (cells) =>
    html(
      "tr",
      {},
      cells.map((cell, i) => html("td", look(i), cell)),
    );
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, rows.map(row)),
  );
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const element = button(label, async () => {
    try {
      await navigator.clipboard.writeText(text());
      element.textContent = "Copied";
    } catch {
      // A browser gives its clipboard only to a page on loopback or HTTPS.
      const field = html("input", {
        type: "text",
        readonly: true,
        value: text(),
        "aria-label": label,
      });
      element.after(field);
      field.select();
      field.addEventListener("blur", () => field.remove());
    }
    setTimeout(() => element.replaceChildren(label), 1500);
  });
  return element;
}

/**
 * What to do, and the command for staff to copy, if there is one.
 * @param {Remedy} remedy
 */
export function remedyElement({ text, command }) {
  const sentence = html("p", {}, text);
  if (command === null) return html("div", { class: "remedy" }, sentence);
  const copy = copyButton("Copy", () => command);
  copy.dataset.key = command;
  const line = html("div", { class: "command" }, html("code", {}, command), copy);
  return html("div", { class: "remedy" }, sentence, line);
}
