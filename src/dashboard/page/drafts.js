// What has been typed and not yet sent. It outlasts a reload, and a restart of the dashboard.

import { storage } from "./api.js";
import { h } from "./dom.js";
import { redraw } from "./store.js";

const DRAFTS = "autoknit.drafts";
const MOST_KEPT = 50;

/** This tab's own, so that another tab never changes a box that is in use. */
const texts = stored();

/** The oldest first. @returns {Map<string, string>} */
function stored() {
  try {
    return new Map(JSON.parse(storage.getItem(DRAFTS) ?? "[]"));
  } catch {
    return new Map();
  }
}

/** @param {string} key */
export function typed(key) {
  return texts.get(key) ?? "";
}

/** An empty text is forgotten. @param {string} key @param {string} text */
export function keep(key, text) {
  texts.set(key, text);
  redraw();
  const all = stored();
  all.delete(key);
  if (text) all.set(key, text);
  storage.setItem(DRAFTS, JSON.stringify([...all].slice(-MOST_KEPT)));
}

/**
 * Every box that takes text is one of these. Its key starts with the run's id.
 * @param {"input" | "textarea"} tag @param {string} key @param {Record<string, any>} props
 */
export function textBox(tag, key, props) {
  const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) => keep(key, target.value);
  return h(tag, { ...props, value: typed(key), oninput });
}
