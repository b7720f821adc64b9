// What the API answers, as far as the page uses it. docs/explorer.md and docs/savedump.md have all.

interface Settings {
  kind: "data directory" | "base file" | "ToBytes value" | "parcel" | "RunUO save";
  path: string;
  admin_command: string;
}

interface Named {
  serial: number;
  generation: number;
  type: string | null;
  name: string | null;
}

interface Owned {
  owner: number | null;
  owner_generation: number | null;
  owner_name: string | null;
}

interface Doer {
  actor: number | null;
  actor_generation: number | null;
  actor_name: string | null;
  staff: string | null;
  sudo_user: string | null;
}

interface Change extends Named {
  change: "added" | "removed" | "changed";
  amount: number | null;
  fields: { field: string; before: string | null; after: string | null }[];
}

interface Entry extends Doer {
  id: number;
  time: string;
  action: string;
  changes: (Change & Owned)[];
  reverted_by: number | null;
  left_out: number;
  partial: boolean;
  reverts: number[];
  totals: { quantity: string; minted: number; burned: number }[];
}

interface HistoryRow extends Named, Doer, Owned {
  snapshot: number | string | null; // For RunUO, a backup's path.
  time: string;
  event: string;
  amount: number | null;
  parent: number | null;
  parent_generation: number | null;
  place: string | null;
  id: number | null;
  action: string | null;
  fields: string[];
  with: (Named & Owned)[];
  from: (Named & Owned)[];
  to: (Named & Owned)[];
  lost: (Named & Owned)[];
  got: (Named & Owned)[];
  left_out: number;
  abandoned: boolean;
  reverted_by: number | null;
}

interface Dealing extends Named, Doer {
  time: string;
  event: "lost" | "gained";
  field: string | null;
  amount: number;
  id: number;
  action: string;
  place: "the ground" | "off-world" | "made" | "brought back" | "destroyed" | null;
  place_now: "the ground" | "off-world" | "gone" | "mixed or spent" | null;
  other: number | null;
  other_generation: number | null;
  other_name: string | null;
  holder: number | null;
  holder_generation: number | null;
  holder_name: string | null;
  reverted_by: number | null;
}

interface Remedy {
  text: string;
  command: string | null;
}

interface Located extends Named {
  amount: number | null;
  map: number | null;
  map_name: string | null;
  x: number | null;
  y: number | null;
}

interface Held extends Named {
  amount: number | null;
  note: string | null;
  children: number;
}

interface MapObject extends Named, Owned {
  kind: "item" | "mobile" | "section";
  amount: number | null;
  x: number;
  y: number;
}

type Area = [left: number, top: number, right: number, bottom: number];

interface MapAnswer {
  map: number;
  name: string | null;
  area: Area;
  count: number;
  maps: { map: number; name: string | null; count: number }[];
  on_no_map?: number;
  square: number;
  shades: { least: number; colour: string; path: string }[];
  objects: MapObject[] | null;
}

interface SnapshotRow {
  snapshot: number;
  time: string;
  kept_as?: string[];
  abandoned?: boolean;
  path?: string;
  items?: number | null; // Of a RunUO backup. Null if that is incomplete.
}

type TextRow = Record<string, string | null>;

interface Quantity {
  quantity: string;
  total: string | null;
  total_before: string | null;
  every_ms: number;
  periods: Record<"time" | "minted" | "burned" | "moved" | "total", string>[];
  by_action: TextRow[];
  by_actor: TextRow[];
}

// The page asks for `as-text` wherever a command has it.
interface Answers {
  dealings: Dealing[];
  diff: { objects: Change[]; added: number; removed: number; changed: number };
  economy: Quantity[];
  find: TextRow[];
  history: HistoryRow[];
  info: {
    snapshot?: number;
    newest_snapshot?: number;
    abandoned?: boolean;
    closed_cleanly?: boolean;
    folder?: string;
    saved_at?: string;
    items?: number;
    mobiles?: number;
  };
  locate: Located[];
  log: Entry[];
  map: MapAnswer;
  refs: (Named & { field: string })[];
  remedy: Remedy[];
  show: {
    layers: { layer: string; version: number; fields: { field: string; value: string }[] }[];
  };
  snapshots: SnapshotRow[];
  stats: { type: string; count: number }[];
  tree: Held[];
}

// An option that is undefined or empty is left out.
type Options = Record<string, string | number | boolean | string[] | null | undefined>;

type Ask = <C extends keyof Answers>(command: C, options: Options) => Promise<Answers[C]>;

// The instant that every view shows.
interface Moment {
  // These are undefined for a save that has no snapshots.
  at: string | undefined; // What a command and an address name it by.
  snapshot: number | undefined;
  newest: number | undefined;

  isLive: boolean;
  isAbandoned: boolean;
  info: Answers["info"];
}

interface View {
  element: HTMLElement;
  show(address: import("./address.js").Address, moment: Moment): void;
}

// What every view may know of the save.
interface Save {
  settings: Settings;
  hasLedger: boolean;
  snapshots: SnapshotRow[]; // Oldest first.
}
