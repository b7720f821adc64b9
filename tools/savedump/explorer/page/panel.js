import { asker, UsageError } from "./api.js";
import { button, clickEnded, html } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {Child[]} children */
export function emptyState(...children) {
  return html("p", { class: "state" }, children);
}

/** @param {unknown} error */
export function causeOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {unknown} error
 * @param {(() => void) | undefined} retry
 */
export function failedState(error, retry = undefined) {
  return html(
    "div",
    { class: "state" },
    html("p", { class: "failed", role: "alert" }, causeOf(error)),
    retry && !(error instanceof UsageError) && button("Try again", retry),
  );
}

/** @type {Set<string>} Those of the moment, which stand above the view, and so in no panel. */
export const notesOfFrame = new Set();

/** @param {Set<string>} notes */
export function noteElements(notes) {
  return [...notes]
    .filter((note) => !notesOfFrame.has(note))
    .map((note) => html("p", { class: "note" }, note));
}

/**
 * Runs one piece of work at a time. Of those that come meanwhile only the last is run, so a drag or
 * a live view never piles up requests.
 */
export class LatestOnly {
  /** @type {(() => Promise<void>) | undefined} */
  #waiting;
  #isRunning = false;

  get hasWaiting() {
    return this.#waiting !== undefined;
  }

  /** @param {() => Promise<void>} work It must deal with its own errors. */
  async run(work) {
    this.#waiting = work;
    if (this.#isRunning) return;
    this.#isRunning = true;
    while (this.#waiting) {
      const next = this.#waiting;
      this.#waiting = undefined;
      await next();
    }
    this.#isRunning = false;
  }
}

/** A card with one answer, which shows that it is loading, or why it has failed. */
export class Panel {
  #body = html("div", { "aria-busy": "true" }, emptyState("Loading…"));
  #work = new LatestOnly();
  #loadAgain = () => {};

  /** @param {string} title */
  constructor(title = "") {
    this.element = html("section", {}, title && html("h2", {}, title), this.#body);
  }

  markOutdated() {
    this.#body.setAttribute("aria-busy", "true");
  }

  /** @param {(ask: Ask, notes: Set<string>) => Promise<Child | Child[]>} draw */
  load(draw) {
    this.#loadAgain = () => this.load(draw);
    this.markOutdated();
    this.#work.run(async () => {
      /** @type {Set<string>} */
      const notes = new Set();
      const drawn = await draw(asker(notes), notes).catch((error) =>
        failedState(error, () => this.#loadAgain()),
      );
      await clickEnded();
      this.#replaceWith(html("div", {}, noteElements(notes), drawn));
      this.#body.setAttribute("aria-busy", String(this.#work.hasWaiting));
    });
  }

  /**
   * It leaves a selection alone if nothing has changed, and keeps the keyboard's place if it has.
   * @param {HTMLElement} content
   */
  #replaceWith(content) {
    if (content.isEqualNode(this.#body.firstChild)) return;
    /** @param {Element} element */
    const keyOf = (element) => element.getAttribute("data-key") ?? element.textContent;
    const focused = this.#body.contains(document.activeElement) ? document.activeElement : null;
    this.#body.replaceChildren(content);
    if (!focused) return;
    const twin = [...content.querySelectorAll("a, button")].find(
      (e) => keyOf(e) === keyOf(focused),
    );
    if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  }
}
