// Turns what an address says of time into one instant, and then the address into one that will
// always mean that instant.
import { fetchInstant } from "./api.js";
import { endOfSecond, printable, timeText } from "./format.js";

/** @typedef {import("./address.js").Address} Address */

const LIST_SNAPSHOTS_EVERY_MS = 10_000;

/**
 * What names a snapshot for good. RunUO's backups change their numbers as they rotate.
 * @param {Save} save
 * @param {SnapshotRow} row
 */
export function selectorOf(save, row) {
  const goesByTime =
    !save.hasLedger && save.snapshots.filter(({ time }) => time === row.time).length === 1;
  return goesByTime ? row.time : String(row.snapshot);
}

/** @param {SnapshotRow} row */
export function describeSnapshot(row) {
  const names = row.path ? [row.path.replace(/^.*[/\\]/, "")] : (row.kept_as ?? []);
  const marks = row.abandoned ? ["abandoned"] : [];
  const parts = [timeText(row.time), `snapshot ${row.snapshot}`, ...marks, ...names.map(printable)];
  return parts.join(" · ");
}

/**
 * The latest of the list that is older than a snapshot, and is abandoned only if that is.
 * @param {SnapshotRow[]} snapshots
 * @param {number} snapshot
 * @param {boolean} isAbandoned
 */
export function snapshotBefore(snapshots, snapshot, isAbandoned) {
  return snapshots.findLast((row) => row.snapshot < snapshot && (isAbandoned || !row.abandoned));
}

/**
 * Those of the list on either side of a snapshot or a time that is no longer kept.
 * @param {SnapshotRow[]} snapshots
 * @param {string} at
 */
export async function nearestKept(snapshots, at) {
  const number = Number(/^(?:#|snapshot )?(\d+)$/.exec(at)?.[1]);
  const time = Number.isNaN(number) ? await fetchInstant(at) : null;
  if (Number.isNaN(number) && time === null) return [];
  /** @param {SnapshotRow} row */
  const isEarlier = (row) => (time === null ? row.snapshot < number : row.time < time);
  const usable = snapshots.filter((row) => !row.abandoned && row.items !== null);
  const sides = [usable.findLast(isEarlier), usable.find((row) => !isEarlier(row))];
  return sides.filter((row) => row !== undefined);
}

/** Keeps the save's list of snapshots up to date as it goes. */
export class MomentFinder {
  #listedAt = Number.NEGATIVE_INFINITY;

  /** @param {Save} save */
  constructor(save) {
    this.save = save;
  }

  /** @param {Ask} ask */
  async list(ask) {
    this.save.snapshots = await ask("snapshots", {});
    this.#listedAt = performance.now();
  }

  /**
   * @param {Ask} ask
   * @param {string} at As an address has it.
   * @returns {Promise<Moment>}
   */
  async find(ask, at) {
    const isLive = at === "live";
    const wanted = isLive ? "" : at;
    if (this.save.settings.kind === "RunUO save") return this.#findBackup(ask, wanted);
    const info = await ask("info", { at: wanted });
    const { snapshot, newest_snapshot: newest } = info;
    // Listing takes a look at every file, so a live view does it only now and then.
    const isBeyondList = (snapshot ?? 0) > (this.save.snapshots.at(-1)?.snapshot ?? 0);
    const isListOld = performance.now() - this.#listedAt > LIST_SNAPSHOTS_EVERY_MS;
    if (this.save.hasLedger && (isListOld || (isBeyondList && !isLive))) await this.list(ask);
    const isAbandoned = info.abandoned === true;
    return { at: snapshot?.toString(), snapshot, newest, isLive, isAbandoned, info };
  }

  /**
   * @param {Ask} ask
   * @param {string} wanted
   * @returns {Promise<Moment>}
   */
  async #findBackup(ask, wanted) {
    const { save } = this;
    const newestWhole = () =>
      save.snapshots.findLast((row) => row.items !== null)?.snapshot ?? save.snapshots.length;
    if (!wanted) await this.list(ask);
    const info = await ask("info", { at: wanted || newestWhole() });
    const listed = () =>
      save.snapshots.find(({ path, time }) => path === info.folder && time === info.saved_at);
    if (!listed()) await this.list(ask);
    const row = listed();
    if (!row) throw new Error("The backups have just been rotated.");
    const at = selectorOf(save, row);
    return {
      at,
      snapshot: row.snapshot,
      newest: newestWhole(),
      isLive: false,
      isAbandoned: false,
      info,
    };
  }
}

/** @param {string} text Unless it is a time that counts from now, it stays as it is. */
async function absolute(text) {
  const instant = /\bago$/i.test(text) && (await fetchInstant(text));
  return instant ? timeText(instant) : text;
}

/**
 * The address that shows the same to whoever opens it later.
 * @param {Address} address
 * @param {Moment} moment
 */
export async function pinned(address, moment) {
  const conditions = address
    .get("where")
    .split(";")
    .map(async (condition) => {
      const [, test, operand] = /^([^=<>]*[=<>]+\s*)(.*ago)\s*$/i.exec(condition) ?? [];
      return test && operand ? test + (await absolute(operand)) : condition;
    });
  const changes = Object.entries({
    at: moment.at ?? "",
    since: await absolute(address.get("since")),
    until: endOfSecond(await absolute(address.get("until"))),
    where: (await Promise.all(conditions)).join(";"),
  }).filter(([name, value]) => value !== address.get(name));
  return address.with(Object.fromEntries(changes));
}
