// Objects that were added, removed or changed, as diff and log give them.
import { html } from "./dom.js";
import { linkedValue, objectLink, ownerOf } from "./widgets.js";

/**
 * @param {import("./address.js").Address} from
 * @param {(Change | (Change & Owned))[]} changes
 * @param {"diff" | "log"} source For `children`, the log has only those that left, and those that came.
 */
export function changeList(from, changes, source) {
  /** @param {Change["fields"][number]} field */
  const fieldItem = ({ field, before, after }) => {
    const sides =
      source === "log" && field === "children"
        ? [
            before !== "[]" && linkedValue(from, `lost ${before} `),
            after !== "[]" && linkedValue(from, `got ${after}`),
          ]
        : [linkedValue(from, before), " → ", linkedValue(from, after)];
    const label = html("span", { class: "faint" }, `${field}: `);
    return html("li", { class: "value" }, label, ...sides);
  };
  /** @param {Change | (Change & Owned)} change */
  const changeItem = (change) => {
    const owner = "owner" in change && ownerOf(from, change);
    return html(
      "li",
      {},
      html("span", { class: `tag ${change.change}` }, change.change),
      objectLink(from, change),
      owner && [", held by ", owner],
      change.change === "changed" && html("ul", {}, change.fields.map(fieldItem)),
    );
  };
  return html("ul", { class: "changes" }, changes.map(changeItem));
}
