// The page's frame: it works out the moment that the address names, and has its view show that.
import { Address, REVISIT } from "./address.js";
import { asker, fetchSettings, rememberToken, TokenError } from "./api.js";
import { ChangesView } from "./changes_view.js";
import { html } from "./dom.js";
import { EconomyView } from "./economy_view.js";
import { counted } from "./format.js";
import { LedgerView } from "./ledger_view.js";
import { MapView } from "./map_view.js";
import { describeSnapshot, MomentFinder, nearestKept, pinned, selectorOf } from "./moment.js";
import { ObjectView } from "./object_view.js";
import { emptyState, failedState, LatestOnly, noteElements, notesOfFrame } from "./panel.js";
import { SearchView } from "./search_view.js";
import { TimeBar } from "./time_bar.js";
import { link } from "./widgets.js";

const LIVE_EVERY_MS = 1000;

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
  /** @type {Options} Where the map was last looked at. */
  #placeOnMap = {};

  /** @param {Settings} settings */
  constructor(settings) {
    const hasLedger = settings.kind === "data directory" || settings.kind === "base file";
    /** @type {Save} */
    this.save = { settings, hasLedger, snapshots: [] };
    this.hasSnapshots = hasLedger || settings.kind === "RunUO save";
    this.finder = new MomentFinder(this.save);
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
      if (Address.current().get("at") !== "live" || document.hidden) return;
      this.timeBar.watchLive();
      this.#refresh({ isPoll: true });
    }, LIVE_EVERY_MS);
    this.#refresh({ isPoll: false });
  }

  /** @param {{isPoll: boolean}} cause */
  #refresh({ isPoll }) {
    this.#work.run(async () => {
      const asked = Address.current();
      if (!asked.view) return asked.to("map").visitInPlace();
      this.#pointLinksFrom(asked);
      try {
        /** @type {Set<string>} */
        const notes = new Set();
        const moment = await this.finder.find(asker(notes), asked.get("at"));
        const lasting = await pinned(asked, moment);
        // If the address has changed meanwhile, its own turn comes next.
        if (asked.href !== Address.current().href) return;
        const address = moment.isLive ? asked : lasting;
        if (address.href !== asked.href) history.replaceState(null, "", address.href);
        this.#showFrame(address, moment, notes);
        this.timeBar.show(moment, lasting);
        this.#show(address, moment);
      } catch (error) {
        if (error instanceof TokenError) return location.reload();
        // A live view keeps what it has, and the next poll tries again.
        if (isPoll && this.#current) return this.timeBar.showStall(error);
        await this.#showFailure(asked, error);
      }
    });
  }

  /** @param {Address} address */
  #pointLinksFrom(address) {
    if (address.view === "map") this.#placeOnMap = address.pick(["map", "area"]);
    for (const [name, element] of this.#links) {
      element.href = address.to(name, name === "map" ? this.#placeOnMap : {}).href;
      element.ariaCurrent = name === address.view ? "page" : null;
    }
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   * @param {Set<string>} notes
   */
  #showFrame(address, { info }, notes) {
    this.#pointLinksFrom(address);
    notesOfFrame.clear();
    this.#notes.replaceChildren(...noteElements(notes));
    for (const note of notes) notesOfFrame.add(note);
    const counts =
      info.items === undefined
        ? ""
        : ` · ${counted(info.items, "item")} · ${counted(info.mobiles ?? 0, "mobile")}`;
    this.#counts.textContent = `${this.save.settings.path}${counts}`;
  }

  /**
   * @param {Address} address
   * @param {unknown} error
   */
  async #showFailure(address, error) {
    const { save } = this;
    const at = address.get("at");
    const nearest = await this.finder
      .list(asker())
      .then(() => nearestKept(save.snapshots, at))
      .catch(() => []);
    const waysOn = nearest.map((row) =>
      link(
        address.movedTo({ at: selectorOf(save, row) }),
        `Show the nearest that is kept: ${describeSnapshot(row)}`,
      ),
    );
    if (at) waysOn.push(link(address.movedTo({ at: undefined }), "Show the newest instead"));
    const retry = () => this.#refresh({ isPoll: false });
    const list = waysOn.map((way) => html("p", { class: "way-on" }, way));
    this.#current = undefined;
    this.#shown = "";
    this.#notes.replaceChildren();
    this.#stage.replaceChildren(html("section", {}, failedState(error, retry), list));
  }

  /**
   * @param {Address} address
   * @param {Moment} moment
   */
  #show(address, moment) {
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
    const content =
      error instanceof TokenError ? tokenForm(error.message) : failedState(error, start);
    document.body.replaceChildren(html("main", {}, content));
    content.querySelector("input")?.focus();
  }
}

start();
