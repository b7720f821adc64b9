// The page's frame: it works out the moment that the address names, and has its view show that.
import { Address, REVISIT } from "./address.js";
import { asker, fetchSettings, rememberToken, TokenError } from "./api.js";
import { ChangesView } from "./changes_view.js";
import { html } from "./dom.js";
import { EconomyView } from "./economy_view.js";
import { counted } from "./format.js";
import { LedgerView } from "./ledger_view.js";
import { MapView } from "./map_view.js";
import { ObjectView } from "./object_view.js";
import { emptyState, failedState, LatestOnly } from "./panel.js";
import { SearchView } from "./search_view.js";
import { TimeBar } from "./time_bar.js";
import { link } from "./widgets.js";

const LIVE_EVERY_MS = 1000;
const LIST_SNAPSHOTS_EVERY_MS = 10_000;

/** @type {Map<string, {title: string, Kind: new (save: Save) => View}>} */
const VIEWS = new Map([
  ["map", { title: "Map", Kind: MapView }],
  ["search", { title: "Search", Kind: SearchView }],
  ["changes", { title: "Changes", Kind: ChangesView }],
  ["ledger", { title: "Ledger", Kind: LedgerView }],
  ["economy", { title: "Economy", Kind: EconomyView }],
  ["object", { title: "Object", Kind: ObjectView }],
]);

class Explorer {
  #links = new Map(
    [...VIEWS].flatMap(([name, { title }]) =>
      name === "object" ? [] : [[name, html("a", {}, title)]],
    ),
  );
  #counts = html("span", { class: "path faint" });
  #notes = html("div");
  #stage = html("div");
  #main = html("main", { tabindex: -1 }, this.#notes, this.#stage);
  #work = new LatestOnly();
  /** @type {{name: string, view: View} | undefined} */
  #current;
  #shown = "";
  #listedAt = Number.NEGATIVE_INFINITY;

  /** @param {Settings} settings */
  constructor(settings) {
    const hasLedger = settings.kind === "data directory" || settings.kind === "base file";
    /** @type {Save} */
    this.save = { settings, hasLedger, snapshots: [] };
    this.hasSnapshots = hasLedger || settings.kind === "RunUO save";
    this.timeBar = new TimeBar(this.save);
    const nav = html("nav", { "aria-label": "Views" }, [...this.#links.values()]);
    const top = html("div", {}, html("b", {}, "Shardkeep"), nav, this.#counts);
    this.#stage.append(emptyState("Loading…"));
    document.body.replaceChildren(
      html("header", {}, top, this.hasSnapshots && this.timeBar.element),
      this.#main,
    );
  }

  start() {
    addEventListener("hashchange", () => this.#refresh({ isPoll: false }));
    addEventListener(REVISIT, () => {
      this.#shown = "outdated";
      this.#refresh({ isPoll: false });
    });
    setInterval(() => {
      if (Address.current().get("at") === "live" && !document.hidden)
        this.#refresh({ isPoll: true });
    }, LIVE_EVERY_MS);
    this.#refresh({ isPoll: false });
  }

  /** @param {{isPoll: boolean}} cause */
  #refresh({ isPoll }) {
    this.#work.run(async () => {
      const current = Address.current();
      const address = current.view
        ? current
        : new Address("map", new URLSearchParams()).with(current.pick(["at"]));
      if (address !== current) return address.visitInPlace();
      for (const [name, element] of this.#links) {
        element.href = address.to(name).href;
        element.ariaCurrent = name === address.view ? "page" : null;
      }
      try {
        const moment = await this.#momentOf(address, isPoll);
        // If the address has changed meanwhile, its own turn comes next.
        if (address.href === Address.current().href) this.#show(address, moment);
      } catch (error) {
        if (error instanceof TokenError) return location.reload();
        this.#current = undefined;
        this.#shown = "";
        const wayOn =
          address.get("at") &&
          emptyState(link(address.with({ at: undefined }), "Show the newest instead"));
        this.#stage.replaceChildren(html("section", {}, failedState(error), wayOn));
      }
    });
  }

  /**
   * @param {Address} address
   * @param {boolean} isPoll
   * @returns {Promise<Moment>}
   */
  async #momentOf(address, isPoll) {
    /** @type {Set<string>} */
    const notes = new Set();
    const ask = asker(notes);
    const isNewest = ["", "live"].includes(address.get("at"));
    let at = isNewest ? undefined : address.get("at");
    if (!this.save.hasLedger && this.hasSnapshots) {
      // RunUO's backups go by their numbers in this list, and none is the newest by default.
      if (this.save.snapshots.length === 0) this.save.snapshots = await ask("snapshots", {});
      const newestWhole = this.save.snapshots.findLast((row) => row.items !== null);
      at ??= String(newestWhole?.snapshot ?? this.save.snapshots.length);
    }
    const info = await ask("info", { at });
    const snapshot = info.snapshot ?? (at === undefined ? undefined : Number(at));

    // Listing takes a look at every file, so a live view does it only now and then.
    const isBeyondList = (snapshot ?? 0) > (this.save.snapshots.at(-1)?.snapshot ?? 0);
    const isListOld = performance.now() - this.#listedAt > LIST_SNAPSHOTS_EVERY_MS;
    const haveBackupsRotated =
      this.save.snapshots.find((row) => row.snapshot === snapshot)?.time !== info.saved_at;
    if (
      this.save.hasLedger
        ? isListOld || (isBeyondList && !isPoll)
        : this.hasSnapshots && haveBackupsRotated
    ) {
      this.save.snapshots = await ask("snapshots", {});
      this.#listedAt = performance.now();
    }

    this.#notes.replaceChildren(...[...notes].map((note) => html("p", { class: "note" }, note)));
    const counts =
      info.items === undefined
        ? ""
        : ` · ${counted(info.items, "item")} · ${counted(info.mobiles ?? 0, "mobile")}`;
    this.#counts.textContent = `${this.save.settings.path}${counts}`;
    return { snapshot, time: info.saved_at, isNewest };
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  #show(address, moment) {
    this.timeBar.show(address, moment);
    const wanted = `${address.href} ${moment.snapshot}`;
    if (wanted === this.#shown) return;
    const isFirst = this.#shown === "";
    this.#shown = wanted;

    const entry = VIEWS.get(address.view);
    if (!entry) throw new Error(`There is no view named "${address.view}".`);
    const name = `${address.view} ${address.get("serial")}`;
    if (this.#current?.name !== name) {
      this.#current = { name, view: new entry.Kind(this.save) };
      this.#stage.replaceChildren(this.#current.view.element);
      document.title = `${entry.title} ${address.get("serial")} · ${this.save.settings.path} · Shardkeep`;
      if (!isFirst) this.#main.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    this.#main.dataset.snapshot = String(moment.snapshot);
    this.#current.view.show(address, moment);
  }
}

/** @param {string} complaint */
function tokenForm(complaint) {
  // The pattern keeps out what a header cannot hold.
  const input = html("input", {
    type: "password",
    name: "token",
    autocomplete: "one-time-code",
    required: true,
    pattern: " *[!-~]+ *",
  });
  const submit = html("button", { type: "submit" }, "Open");
  const form = html("form", { class: "filters" }, html("label", {}, "Token", input), submit);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    rememberToken(input.value.trim());
    start();
  });
  const reason = html(
    "p",
    {},
    "This explorer needs its token. It printed that when it started, or was given it in a file.",
  );
  return html(
    "section",
    {},
    html("h1", {}, "Shardkeep"),
    reason,
    form,
    complaint && failedState(complaint),
  );
}

/** The address that the explorer prints has the token, which is then taken out of the history. */
function takeTokenFromAddress() {
  const [, token] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (!token) return;
  rememberToken(token);
  history.replaceState(null, "", location.pathname);
}

async function start() {
  takeTokenFromAddress();
  try {
    new Explorer(await fetchSettings()).start();
  } catch (error) {
    const content = error instanceof TokenError ? tokenForm(error.message) : failedState(error);
    document.body.replaceChildren(html("main", {}, content));
    content.querySelector("input")?.focus();
  }
}

start();
