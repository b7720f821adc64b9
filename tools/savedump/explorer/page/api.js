import { queryOf } from "./address.js";

const TOKEN_KEY = "shardkeep token";

/** The explorer wants a token, or another one. */
export class TokenError extends Error {}

/** What was typed is at fault, so it is no use to ask again. */
export class UsageError extends Error {}

// The labels of the fields, where those are not just the options' names.
const LABELS = new Map([
  ["every", "Period"],
  ["fields", "Columns"],
  ["group-by", "Group by"],
  ["id", "Entries"],
]);

/**
 * A command's message, with fields for its options, and without advice that is for a terminal.
 * What it quotes stays as it is.
 * @param {string} message
 */
function inWordsOfPage(message) {
  /** @type {(match: string, option?: string) => string} */
  const label = (match, option) =>
    option ? (LABELS.get(option) ?? option.charAt(0).toUpperCase() + option.slice(1)) : match;
  return message
    .replace(/[;\n][^;\n"]*: savedump (snapshots|history) .*/g, "")
    .replace(/"[^"]*"|(?<!\S)--([a-z-]+)/g, label);
}

/** @param {string} token It is kept until the tab is closed. */
export function rememberToken(token) {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** @param {string} url */
async function get(url) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(url, { headers }).catch(() => {
    throw new Error("The explorer does not answer. Is savedump serve still running?");
  });
  const body = await response.json().catch(() => {
    throw new Error(`The answer is not the explorer's: its status is ${response.status}.`);
  });
  if (response.status === 401) throw new TokenError(token ? "That is not the token." : "");
  if (response.status === 400) throw new UsageError(inWordsOfPage(body.error));
  if (!response.ok) throw new Error(inWordsOfPage(body.error));
  return { body, notes: response.headers.get("Savedump-Notes") };
}

/** @returns {Promise<Settings>} */
export async function fetchSettings() {
  return (await get("settings.json")).body;
}

/**
 * @param {string} text
 * @returns {Promise<string | null>} The time that it means now, if it is one.
 */
export async function fetchInstant(text) {
  return (await get(`instant.json?${queryOf({ text })}`)).body;
}

/**
 * Gives a function that runs commands.
 * @param {Set<string>} notes It gets what they say beside their answers.
 * @returns {Ask}
 */
export function asker(notes = new Set()) {
  return async (command, options) => {
    const answer = await get(`api/${command}?${queryOf(options)}`);
    // They are decoded as a query is, which passes over bytes that are not UTF-8.
    const text = new URLSearchParams(`notes=${answer.notes ?? ""}`).get("notes");
    for (const note of text ? text.split(/\n(?=[a-z]+: )/) : []) notes.add(inWordsOfPage(note));
    return answer.body;
  };
}
