// Draws what the map command answers, and lets the user pan and zoom. While they do, it moves what
// it has; once they pause, it says which area it now needs.
import { button, html, svg } from "./dom.js";
import { marksFor } from "./map_marks.js";

/** @typedef {{answer: MapAnswer, links: import("./map_marks.js").MapLinks, highlight: import("./map_marks.js").Highlight}} Scene */

const MOST_PIXELS_PER_TILE = 64;
const LEAST_PIXELS_PER_TILE = 1e-7; // All that 32 bits can hold then fits.
const PIXELS_PER_SQUARE = 2.5;
const PIXELS_OF_A_CLICK = 4; // A press that moves further is a drag.
const PAUSE_MS = 150;

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class MapCanvas {
  #picture = svg("svg", {
    class: "map",
    tabindex: 0,
    role: "application",
    "aria-label": "Map. The arrow keys pan, and plus and minus zoom.",
  });
  #rules = svg("g");
  #density = svg("g", { "shape-rendering": "crispEdges" });
  #objects = svg("g");

  // The tile in the middle, and the pixels to a tile.
  #x = 0;
  #y = 0;
  #scale = 1;

  /** @type {Scene | undefined} */
  #scene;
  /** @type {Map<number, {x: number, y: number}>} */
  #pointers = new Map();
  #dragged = 0;
  /** @type {number | undefined} */
  #timer;
  #onPause;

  /** @param {{onPause: () => void, onFit: () => void}} handlers */
  constructor({ onPause, onFit }) {
    this.#onPause = onPause;
    this.#picture.append(this.#rules, this.#density, this.#objects);
    const buttons = [
      button("+", () => this.#zoom(2), { "aria-label": "Zoom in" }),
      button("−", () => this.#zoom(1 / 2), { "aria-label": "Zoom out" }),
      button("Fit", onFit),
    ];
    this.element = html(
      "div",
      { class: "canvas" },
      this.#picture,
      html("div", { class: "zoom" }, buttons),
    );
    this.#listen();
  }

  get #size() {
    const { width, height } = this.#picture.getBoundingClientRect();
    return { width: Math.max(width, 1), height: Math.max(height, 1) };
  }

  /** @returns {Area} The tiles in sight. */
  get area() {
    const across = this.#size.width / this.#scale / 2;
    const down = this.#size.height / this.#scale / 2;
    const { floor } = Math;
    return [
      floor(this.#x - across),
      floor(this.#y - down),
      floor(this.#x + across),
      floor(this.#y + down),
    ];
  }

  /** How many squares to ask for along the longer side. */
  get squares() {
    return Math.min(
      500,
      Math.ceil(Math.max(this.#size.width, this.#size.height) / PIXELS_PER_SQUARE),
    );
  }

  /**
   * @param {Area} area
   * @param {number} margin The share of the picture that is left round it.
   */
  lookAt([left, top, right, bottom], margin = 0) {
    const { width, height } = this.#size;
    this.#x = (left + right + 1) / 2;
    this.#y = (top + bottom + 1) / 2;
    const fitting = Math.min(
      width / (Math.abs(right - left) + 1),
      height / (Math.abs(bottom - top) + 1),
    );
    this.#setScale(fitting * (1 - margin));
    this.#place();
  }

  /** @param {Scene | undefined} scene */
  draw(scene) {
    this.element.setAttribute("aria-busy", "false");
    this.#scene = scene;
    const answer = scene?.answer;
    const shades = answer && !answer.objects ? answer.shades : [];
    this.#density.replaceChildren(
      ...shades.map(({ colour, path }) => svg("path", { fill: colour, d: path })),
    );
    this.#place();
  }

  markOutdated() {
    this.element.setAttribute("aria-busy", "true");
  }

  /** @param {number} scale */
  #setScale(scale) {
    this.#scale = Math.min(MOST_PIXELS_PER_TILE, Math.max(LEAST_PIXELS_PER_TILE, scale));
  }

  // Positions are worked out here and not by a transform, which has too few digits for far places.
  #place() {
    const { width, height } = this.#size;
    /** @type {(x: number, y: number) => [number, number]} */
    const pixelOf = (x, y) => [
      (x - this.#x) * this.#scale + width / 2,
      (y - this.#y) * this.#scale + height / 2,
    ];
    this.#rules.replaceChildren(...this.#rulesFor(pixelOf));
    if (!this.#scene) return this.#objects.replaceChildren();
    const { answer, links, highlight } = this.#scene;
    const [left, top] = pixelOf(answer.area[0], answer.area[1]);
    this.#density.setAttribute(
      "transform",
      `translate(${left} ${top}) scale(${answer.square * this.#scale})`,
    );
    const radius = Math.min(9, Math.max(3, this.#scale * 0.4));
    this.#objects.replaceChildren(
      ...marksFor(answer.objects ?? [], pixelOf, width, radius, links, highlight),
    );
  }

  /** @param {(x: number, y: number) => [number, number]} pixelOf */
  #rulesFor(pixelOf) {
    const least = 110 / this.#scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
    const [left, top, right, bottom] = this.area;
    const rules = [];
    for (let x = Math.ceil(left / step) * step; x <= right; x += step) {
      const [at] = pixelOf(x, 0);
      rules.push(
        svg("line", { class: "rule", x1: at, x2: at, y2: "100%" }),
        svg("text", { x: at + 3, y: 12 }, String(x)),
      );
    }
    for (let y = Math.ceil(top / step) * step; y <= bottom; y += step) {
      const [, at] = pixelOf(0, y);
      rules.push(svg("line", { class: "rule", y1: at, y2: at, x2: "100%" }));
      if (at > 30) rules.push(svg("text", { x: 3, y: at - 3 }, String(y)));
    }
    return rules;
  }

  #moved() {
    this.#place();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.element.isConnected && this.#onPause(), PAUSE_MS);
  }

  /**
   * @param {number} right
   * @param {number} down In pixels.
   */
  #pan(right, down) {
    this.#x -= right / this.#scale;
    this.#y -= down / this.#scale;
    this.#moved();
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number} | undefined} fixed The point of the window that stays put.
   */
  #zoom(factor, fixed = undefined) {
    const box = this.#picture.getBoundingClientRect();
    const right = fixed ? fixed.x - box.left - box.width / 2 : 0;
    const down = fixed ? fixed.y - box.top - box.height / 2 : 0;
    const before = this.#scale;
    this.#setScale(before * factor);
    this.#pan(right * (1 - this.#scale / before), down * (1 - this.#scale / before));
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const now = { x: event.clientX, y: event.clientY };
    this.#pointers.set(event.pointerId, now);
    this.#dragged += Math.hypot(now.x - last.x, now.y - last.y);
    if (this.#dragged < PIXELS_OF_A_CLICK) return;
    this.#picture.setPointerCapture(event.pointerId);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== now);
    if (other) {
      const apart = (/** @type {typeof now} */ from) =>
        Math.max(1, Math.hypot(from.x - other.x, from.y - other.y));
      this.#zoom(apart(now) / apart(last), other);
    } else {
      this.#pan(now.x - last.x, now.y - last.y);
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow) {
      this.#pan(arrow[0] * 80, arrow[1] * 80);
    } else if (["+", "=", "-"].includes(event.key)) {
      this.#zoom(event.key === "-" ? 1 / 2 : 2);
    } else {
      return;
    }
    event.preventDefault();
  }

  #listen() {
    const picture = this.#picture;
    picture.addEventListener("keydown", (event) => this.#press(event));
    picture.addEventListener("dragstart", (event) => event.preventDefault());
    picture.addEventListener("dblclick", (event) =>
      this.#zoom(3, { x: event.clientX, y: event.clientY }),
    );
    picture.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const pixels =
          event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 40;
        this.#zoom(2 ** (-pixels / 250), { x: event.clientX, y: event.clientY });
      },
      { passive: false },
    );
    picture.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#dragged = 0;
      this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    });
    picture.addEventListener("pointermove", (event) => this.#drag(event));
    const release = (/** @type {PointerEvent} */ event) => this.#pointers.delete(event.pointerId);
    picture.addEventListener("pointerup", release);
    picture.addEventListener("pointercancel", release);
    picture.addEventListener("pointerleave", release);

    let hasSize = false; // An observer is also told of the first size.
    new ResizeObserver(() => {
      if (hasSize) this.#moved();
      hasSize = true;
    }).observe(picture);
  }
}
