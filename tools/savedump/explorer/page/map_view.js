import { Address } from "./address.js";
import { UsageError } from "./api.js";
import { clickEnded, html, joined } from "./dom.js";
import { Filters, SEARCH_FIELDS, searchIn, searchOptions } from "./filters.js";
import { counted, grouped, mapText } from "./format.js";
import { MapCanvas } from "./map_canvas.js";
import { Panel } from "./panel.js";
import { link, objectLink, ownerOf, table } from "./widgets.js";

const MOST_OBJECTS_DRAWN = 1000;
const MOST_OBJECTS_LISTED = 100;
const TILES_ROUND_A_SPOT = 16;

/**
 * @param {string} text
 * @param {number[]} counts How many it may have.
 * @param {string} complaint
 */
function numbersIn(text, counts, complaint) {
  const numbers = text.split(/[\s,]+/).map(Number);
  if (!counts.includes(numbers.length) || !numbers.every(Number.isInteger))
    throw new UsageError(complaint);
  return numbers;
}

/**
 * @param {string} text
 * @returns {Area}
 */
function parseArea(text) {
  const [left = 0, top = 0, right = 0, bottom = 0] = numbersIn(
    text,
    [4],
    "An area is two corners: x1,y1,x2,y2",
  );
  return [left, top, right, bottom];
}

/**
 * The tile that is marked. It may be given with a height, or as an object's page prints it.
 * @param {Address} address
 * @returns {[number, number] | undefined}
 */
function spotIn(address) {
  if (!address.get("spot")) return undefined;
  const text = address.get("spot").replace(/^.* at | on map.*$/g, "");
  const [x = 0, y = 0] = numbersIn(text, [2, 3], "A place is two numbers: x,y");
  return [x, y];
}

/** @param {MapAnswer} answer */
function legend({ square, shades }) {
  const keys = shades.flatMap(({ least, colour }) => {
    const swatch = html("span", { class: "key" });
    swatch.style.background = colour;
    return [html("span", { class: "legend" }, swatch, `${grouped(least)}+`), " "];
  });
  return html("p", {}, `Per ${grouped(square)}×${grouped(square)} tiles:`, html("br"), keys);
}

/**
 * How many are in sight, and where the rest are.
 * @param {Address} address
 * @param {MapAnswer} answer
 */
function headline(address, { map, name, count, maps, on_no_map: offMap }) {
  const unseen = (maps.find((other) => other.map === map)?.count ?? 0) - count;
  const whole = address.with({ area: undefined, spot: undefined, mark: undefined });
  const elsewhere = maps
    .filter((other) => other.map !== map)
    .map((other) =>
      link(
        whole.with({ map: other.map }),
        `${grouped(other.count)} on ${mapText(other.map, other.name)}`,
      ),
    );
  const rest = [
    unseen > 0 && link(whole.with({ map }), `${grouped(unseen)} more on this map`),
    ...elsewhere,
    offMap ? link(address.to("search", searchIn(address)), `${grouped(offMap)} on no map`) : null,
  ];
  const inSight = html("b", {}, `${counted(count, "object")} in sight on ${mapText(map, name)}`);
  return html("p", { id: "sight" }, joined([inSight, ...rest], " · "));
}

/**
 * @param {Address} address
 * @param {MapAnswer} answer
 */
function listOf(address, answer) {
  const { map, area, count, objects } = answer;
  const search = address.to("search", { map, area: area.join(), ...searchIn(address) });
  const rows = (objects ?? []).slice(0, MOST_OBJECTS_LISTED).map((object) => {
    const owner = ownerOf(address, object);
    return [[objectLink(address, object), owner && ", held by ", owner], `${object.x},${object.y}`];
  });
  if (count === 0) return [html("p", {}, "Nothing is here.")];
  const isSearch = Object.values(searchIn(address)).some(Boolean);
  return [
    html(
      "p",
      {},
      link(search, `List all ${grouped(count)}${isSearch ? "" : ", with what they hold"}`),
    ),
    rows.length > 0 && table([{ heading: "Object" }, { heading: "At", isNumber: true }], rows),
  ];
}

/** @implements {View} */
export class MapView {
  #filters = new Filters(SEARCH_FIELDS, "Show");
  #goTo = new Filters([{ name: "spot", label: "Place", example: "x,y" }], "Go", {
    area: undefined,
    mark: undefined,
  });
  #status = new Panel();
  #list = new Panel();
  #canvas = new MapCanvas({
    onPause: () => this.#writeArea(),
    onFit: () =>
      Address.current().with({ area: undefined, spot: undefined, mark: undefined }).visit(),
  });

  // What the canvas was last pointed at. It is moved only when the address says something else.
  #aim = "";
  /** @type {number | undefined} */
  #map;

  constructor() {
    const forms = html("div", { class: "forms" }, this.#filters.element, this.#goTo.element);
    const atlas = html("div", { class: "atlas" }, this.#canvas.element, this.#list.element);
    this.#status.element.className = "bare";
    this.element = html("div", {}, forms, this.#status.element, atlas);
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  show(address, moment) {
    this.#filters.show(address, moment);
    this.#goTo.show(address, moment);
    const options = { at: moment.at, map: address.get("map"), ...searchOptions(address) };
    this.#status.load(async (ask) => {
      this.#canvas.markOutdated();
      this.#list.markOutdated();
      try {
        await this.#point(address, () => ask("map", { ...options, squares: 200, limit: 0 }));
        const { area, squares } = this.#canvas;
        const answer = await ask("map", {
          ...options,
          area: area.join(),
          squares,
          limit: MOST_OBJECTS_DRAWN,
        });
        await clickEnded();
        this.#draw(address, answer);
        this.#showList(address, answer, options);
        return headline(address, answer);
      } catch (error) {
        this.#canvas.draw(undefined);
        this.#list.load(async () => null);
        throw error;
      }
    });
  }

  /**
   * @param {Address} address
   * @param {MapAnswer} answer
   */
  #draw(address, answer) {
    this.#map = answer.map;
    const here = address.with({ map: answer.map, area: this.#canvas.area.join(), mark: undefined });
    this.#canvas.draw({
      answer,
      links: {
        object: (serial) => address.to("object", { serial }).href,
        tile: (x, y) => here.with({ spot: `${x},${y}` }).href,
      },
      highlight: { tile: spotIn(address), id: address.get("mark") },
    });
  }

  /**
   * @param {Address} address
   * @param {MapAnswer} answer
   * @param {Options} options Those that it was asked for with.
   */
  #showList(address, answer, options) {
    const spot = spotIn(address)?.join();
    const tile = {
      ...options,
      map: answer.map,
      area: `${spot},${spot}`,
      limit: MOST_OBJECTS_DRAWN,
    };
    this.#list.load(async (ask) => [
      spot &&
        html(
          "div",
          { id: "tile" },
          html("h2", {}, `At ${spot}`),
          listOf(address, await ask("map", tile)),
        ),
      html("h2", {}, "In sight"),
      !answer.objects && legend(answer),
      !answer.objects && html("p", {}, "Zoom in to see single objects."),
      ...listOf(address, answer),
    ]);
  }

  /**
   * @param {Address} address
   * @param {() => Promise<MapAnswer>} askForFit
   */
  async #point(address, askForFit) {
    const spot = spotIn(address);
    const aim =
      address.get("area") || JSON.stringify([address.get("map"), spot ?? searchIn(address)]);
    const isOutdated = address.get("area") !== Address.current().get("area");
    if (aim === this.#aim || isOutdated) return;
    if (address.get("area")) {
      this.#canvas.lookAt(parseArea(address.get("area")));
    } else if (spot) {
      const [x, y] = spot;
      const reach = TILES_ROUND_A_SPOT;
      this.#canvas.lookAt([x - reach, y - reach, x + reach, y + reach]);
    } else {
      this.#canvas.lookAt((await askForFit()).area, 0.08);
    }
    this.#aim = aim;
  }

  #writeArea() {
    const address = Address.current();
    if (address.view !== "map") return;
    this.#aim = this.#canvas.area.join();
    address.with({ area: this.#aim, map: address.get("map") || this.#map }).visitInPlace();
  }
}
