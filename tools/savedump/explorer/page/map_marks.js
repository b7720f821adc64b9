// Draws single objects on the map: a shape for each tile that has any, and as many names as fit.
import { svg } from "./dom.js";
import { idText, nameOf, printable } from "./format.js";

/** @typedef {(x: number, y: number) => [number, number]} PixelOf */

/**
 * @typedef {object} MapLinks
 * @property {(id: string) => string} object
 * @property {(x: number, y: number) => string} tile For one with several things on it.
 */

/**
 * @typedef {object} Highlight
 * @property {[number, number] | undefined} tile
 * @property {string} id Of the object there that is meant, if one is.
 */

const LONGEST_LABEL = 28;

/** @param {MapObject} object */
const idOf = (object) => idText(object.serial, object.generation);

/** @param {MapObject} object */
function labelOf(object) {
  const letters = [...nameOf(object), ...(object.owner_name ? ` (${object.owner_name})` : "")];
  return (
    letters.length > LONGEST_LABEL ? [...letters.slice(0, LONGEST_LABEL - 1), "…"] : letters
  ).join("");
}

/**
 * Those of each tile. The one that is meant has the first claim to a label, and then mobiles.
 * @param {MapObject[]} objects
 * @param {string} meant
 */
function piles(objects, meant) {
  /** @type {Map<string, [MapObject, ...MapObject[]]>} */
  const byTile = new Map();
  const isMeant = (/** @type {MapObject} */ object) => Number(idOf(object) === meant);
  for (const object of objects.toSorted((a, b) => isMeant(b) - isMeant(a))) {
    const tile = `${object.x},${object.y}`;
    if (!byTile.get(tile)?.push(object)) byTile.set(tile, [object]);
  }
  return [...byTile.values()];
}

/**
 * Names lie over items, so that a click on one opens what it names.
 * @param {MapObject[]} objects Mobiles come first.
 * @param {PixelOf} pixelOf
 * @param {number} width Of the map, in pixels.
 * @param {number} radius
 * @param {MapLinks} links
 * @param {Highlight} highlight
 */
export function marksFor(objects, pixelOf, width, radius, links, highlight) {
  /** @type {Record<"items" | "labels" | "mobiles", SVGElement[]>} */
  const layers = { items: [], labels: [], mobiles: [] };
  /** @type {{left: number, right: number, y: number}[]} */
  const taken = [];
  /** @type {Set<string>} */
  const said = new Set();
  for (const [object, ...others] of piles(objects, highlight.id)) {
    const [x, y] = pixelOf(object.x + 0.5, object.y + 0.5);
    const own = links.object(idOf(object));
    const href = others.length > 0 ? links.tile(object.x, object.y) : own;
    const more = others.length > 0 ? ` and ${others.length} more` : "";
    const title = svg("title", {}, `${nameOf(object)}${more} at ${object.x},${object.y}`);
    const isMobile = object.kind === "mobile";
    const look = `${isMobile ? "mobile" : "item"}${more && " pile"}`;
    const side = 2 * radius;
    const shape = isMobile
      ? svg("circle", { class: look, cx: x, cy: y, r: radius })
      : svg("rect", {
          class: look,
          x: x - radius,
          y: y - radius,
          width: side,
          height: side,
          rx: 1,
        });
    layers[isMobile ? "mobiles" : "items"].push(svg("a", { href, tabindex: -1 }, title, shape));

    const name = labelOf(object);
    const span = 6 + 6.5 * name.length;
    const isOnLeft = x + radius + 3 + span > width;
    const left = isOnLeft ? x - radius - 3 - span : x + radius + 3;
    const room = { left, right: left + span, y };
    const hasRoom = taken.every(
      (other) => Math.abs(other.y - y) > 14 || other.right < room.left || other.left > room.right,
    );
    // Of many alike, such as the stones of a wall, one label is enough.
    if (!hasRoom || (said.has(name) && !isMobile)) continue;
    taken.push(room);
    said.add(name);
    const anchor = isOnLeft ? { x: room.right, "text-anchor": "end" } : { x: room.left };
    const text = svg("text", { ...anchor, y: y + 4 }, printable(name));
    layers.labels.push(svg("a", { href: own, tabindex: -1 }, text));
  }
  if (highlight.tile) {
    const [cx, cy] = pixelOf(highlight.tile[0] + 0.5, highlight.tile[1] + 0.5);
    layers.items.push(svg("circle", { class: "ring", cx, cy, r: radius + 8 }));
  }
  return [...layers.items, ...layers.labels, ...layers.mobiles];
}
