// All that a view shows is in its address, as in #/object?serial=0x40000001:3&at=437. Its options
// have the names of the command's. `at` is a snapshot or "live". Any other moment, or none for the
// newest, is replaced by its snapshot as soon as that is known: see moment.js.

/**
 * @param {Options} options
 * @param {URLSearchParams} query What they are laid over. An empty option takes its name out.
 */
export function queryOf(options, query = new URLSearchParams()) {
  for (const [name, value] of Object.entries(options)) {
    query.delete(name);
    for (const one of [value].flat()) {
      if (one !== undefined && one !== null && one !== "" && one !== false)
        query.append(name, String(one));
    }
  }
  return query;
}

/** The event for a visit that leaves the address as it is. */
export const REVISIT = "revisit";

export class Address {
  #query;

  /**
   * @param {string} view
   * @param {URLSearchParams} query
   */
  constructor(view, query) {
    this.view = view;
    this.#query = query;
  }

  static current() {
    const [, view = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
    return new Address(view, new URLSearchParams(query));
  }

  get href() {
    const query = String(this.#query).replaceAll("%3A", ":").replaceAll("%2C", ",");
    return `#/${this.view}${query && `?${query}`}`;
  }

  /** @param {string} name */
  get(name) {
    return this.#query.get(name) ?? "";
  }

  /** @param {string[]} names */
  pick(names) {
    return Object.fromEntries(names.map((name) => [name, this.get(name)]));
  }

  /**
   * The same view, with some options changed.
   * @param {Options} changes
   */
  with(changes) {
    return new Address(this.view, queryOf(changes, new URLSearchParams(this.#query)));
  }

  /**
   * The same view of other moments, whose lists have other rows and so start again.
   * @param {Options} moments
   */
  movedTo(moments) {
    const pages = ["offset", "refs", "deals", "events", "events-at"];
    return this.with({ ...Object.fromEntries(pages.map((name) => [name, undefined])), ...moments });
  }

  /**
   * Another view, at the same moment.
   * @param {string} view
   * @param {Options} options
   */
  to(view, options = {}) {
    return new Address(view, queryOf({ at: this.get("at"), ...options }));
  }

  /** If it is the current one, its view is asked for afresh. */
  visit() {
    if (this.href === Address.current().href) dispatchEvent(new Event(REVISIT));
    location.hash = this.href;
  }

  /** For a drag, whose steps the Back button should not have to retrace. */
  visitInPlace() {
    location.replace(this.href);
  }
}
