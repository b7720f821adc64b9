import { Address } from "./address.js";
import { button, html } from "./dom.js";
import { durationText, endOfSecond } from "./format.js";
import { describeSnapshot as describe, selectorOf } from "./moment.js";
import { causeOf } from "./panel.js";
import { copyButton } from "./widgets.js";

const STALLED_AFTER_MS = 4000;
const BEHIND_AFTER_MS = 30_000;

/**
 * A stripe under the steps that are abandoned.
 * @param {SnapshotRow[]} rows
 */
function stripeFor(rows) {
  const stops = rows.flatMap((row, i) => {
    const at = `${(100 * (i - 0.5)) / (rows.length - 1)}%`;
    if (Boolean(row.abandoned) === Boolean(rows[i - 1]?.abandoned)) return [];
    return row.abandoned
      ? [`transparent ${at}, var(--bad) ${at}`]
      : [`var(--bad) ${at}, transparent ${at}`];
  });
  return stops.length > 0 ? `linear-gradient(to right, ${stops.join()})` : "";
}

/** A slider with a step for each snapshot, and a mark at each restore point. */
export class MomentSlider {
  /** @type {SnapshotRow[]} */
  #rows = [];
  #marks;
  /** @type {number | undefined} While the user's own choice has yet to reach the address. */
  #timer;
  #isHeld = false;

  /**
   * @param {Save} save
   * @param {string} option The one that it sets in the address.
   * @param {string} label
   */
  constructor(save, option, label) {
    this.save = save;
    this.option = option;
    this.#marks = html("datalist", { id: `marks-${option}` });
    this.input = html("input", {
      type: "range",
      class: "slider",
      name: option,
      "aria-label": label,
      list: this.#marks.id,
    });
    this.text = html("output", { class: "moment" });
    this.elements = [this.input, this.#marks, this.text];
    this.input.addEventListener("input", () => this.#onSlide());
    this.input.addEventListener("pointerdown", () => {
      this.#isHeld = true;
    });
    for (const end of ["pointerup", "pointercancel"]) {
      this.input.addEventListener(end, () => {
        this.#isHeld = false;
      });
    }
  }

  /** @param {Moment} moment It need not be in the save's list: a commit is not. */
  show({ snapshot, info, isAbandoned }) {
    if (this.#isHeld || this.#timer !== undefined || snapshot === undefined) return;
    const { snapshots } = this.save;
    const chosen = { snapshot, time: info.saved_at ?? "", abandoned: isAbandoned };
    const listed = snapshots.find((row) => row.snapshot === chosen.snapshot);
    this.#rows = listed
      ? snapshots
      : [...snapshots, chosen].sort((a, b) => a.snapshot - b.snapshot);
    this.input.max = String(this.#rows.length - 1);
    this.input.value = String(this.#rows.indexOf(listed ?? chosen));
    this.input.disabled = this.#rows.length < 2;
    const marks = this.#rows.flatMap((row, value) =>
      row.kept_as?.length ? [html("option", { value })] : [],
    );
    this.#marks.replaceChildren(...marks);
    this.input.style.backgroundImage = stripeFor(this.#rows);
    this.#label(listed ?? chosen);
  }

  /** @param {SnapshotRow} row */
  #label(row) {
    this.text.textContent = describe(row);
    this.text.classList.toggle("bad", row.abandoned === true);
    this.input.setAttribute("aria-valuetext", describe(row));
  }

  // Browsers limit how often an address may change.
  #onSlide() {
    const chosen = () => this.#rows[this.input.valueAsNumber];
    const row = chosen();
    if (row) this.#label(row);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const last = chosen();
      if (last)
        Address.current()
          .movedTo({ [this.option]: selectorOf(this.save, last) })
          .visitInPlace();
    }, 120);
  }
}

/** Chooses the moment that every view shows. */
export class TimeBar {
  #slider;
  #points = html("datalist", { id: "points" });
  #live = button("Live", () => this.#toggleLive(), { "aria-pressed": "false" });
  #status = html("span", { id: "status", role: "status" });
  /** @type {Address | undefined} The one that is shown, tied to its moment. */
  #lasting;
  /** @type {Moment | undefined} */
  #moment;
  #advancedAt = 0;
  #failure = "";

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
    this.#slider = new MomentSlider(save, "at", "Moment");
    const typed = html("input", {
      type: "text",
      name: "moment",
      list: this.#points.id,
      placeholder: "Go to: 10m ago, a name",
      "aria-label": "Go to a time, a restore point or a snapshot",
      autocomplete: "off",
    });
    const form = html("form", {}, typed, this.#points);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      Address.current()
        .movedTo({ at: endOfSecond(typed.value.trim()) })
        .visit();
      typed.value = "";
    });
    this.element = html(
      "div",
      {},
      this.#slider.elements,
      save.settings.kind !== "base file" && [
        form,
        button("Newest", () => Address.current().movedTo({ at: undefined }).visit()),
      ],
      save.settings.kind === "data directory" && this.#live,
      copyButton("Copy link", () => new URL(this.#lasting?.href ?? "", location.href).href),
      this.#status,
    );
  }

  /**
   * @param {Moment} moment
   * @param {Address} lasting
   */
  show(moment, lasting) {
    if (moment.snapshot !== this.#moment?.snapshot || !this.#moment?.isLive)
      this.#advancedAt = performance.now();
    this.#moment = moment;
    this.#lasting = lasting;
    this.#failure = "";
    this.#live.setAttribute("aria-pressed", String(moment.isLive));
    this.#slider.show(moment);
    const { snapshots } = this.save;
    const points = snapshots.filter((row) => row.kept_as?.length);
    const options = points.map((row) => html("option", { value: row.snapshot }, describe(row)));
    if (options.map((option) => option.text).join("") !== this.#points.textContent)
      this.#points.replaceChildren(...options);
    if (moment.isLive) return this.watchLive();
    const behind =
      Date.parse(snapshots.at(-1)?.time ?? "") - Date.parse(moment.info.saved_at ?? "");
    this.#say(
      behind >= BEHIND_AFTER_MS ? `${durationText(behind)} before the newest` : "",
      "faint",
    );
  }

  /** @param {unknown} error Of a live view's request. */
  showStall(error) {
    this.#failure = causeOf(error);
    this.watchLive();
  }

  /** Says so if a live view has stopped moving, even while its request hangs. */
  watchLive() {
    if (!this.#moment?.isLive) return;
    const still = performance.now() - this.#advancedAt;
    let cause = this.#failure;
    if (this.#moment.info.closed_cleanly && still >= 1500) cause ||= "the server is not running.";
    if (still >= STALLED_AFTER_MS) cause ||= `nothing has been saved for ${durationText(still)}.`;
    this.#say(cause && `Live has stalled: ${cause}`, "bad");
  }

  /**
   * @param {string} text
   * @param {string} look
   */
  #say(text, look) {
    if (this.#status.textContent !== text) this.#status.textContent = text;
    this.#status.className = look;
  }

  #toggleLive() {
    const isLive = this.#moment?.isLive;
    (isLive ? this.#lasting : Address.current().movedTo({ at: "live" }))?.visit();
  }
}
