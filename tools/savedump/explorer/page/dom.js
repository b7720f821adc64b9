// Makes elements. A string is always added as text, so nothing from a save can become markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes One that is false or undefined is left out.
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {Child[]} children
 * @param {string} separator
 * @returns {Child[]}
 */
export function joined(children, separator) {
  return children.filter(Boolean).flatMap((child, i) => (i > 0 ? [separator, child] : [child]));
}

/** @type {Promise<void>} */
let click = Promise.resolve();

addEventListener("pointerdown", ({ target }) => {
  if (!(target instanceof Element && target.closest("a, button"))) return;
  click = new Promise((resolve) => {
    // The click comes just after the release. A menu or another window can take the release away.
    for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"])
      addEventListener(end, () => setTimeout(resolve, 50), { once: true });
  });
});

/** A link that is replaced between its press and its release gets no click, so wait for this. */
export function clickEnded() {
  return click;
}
