// Asks the dashboard to do something, and shows how that went.

import { request } from "./api.js";
import { h } from "./dom.js";
import { withCode } from "./parts.js";
import { redraw, reload, use } from "./store.js";

/**
 * The latest thing that was asked for. Its `key` is its route, unless several forms share that.
 * @type {{ run?: string, key?: string, isSending?: boolean, detail?: string, recorded?: boolean, error?: Fault }}
 */
let latest = {};

/** What is being done to the task, and what can be. @param {Run} run @returns {Resource<Work>} */
export function useWork(run) {
  return use(run, "work", [run.live || run.seq, run.edit], { isChanging: (work) => work?.working });
}

/** Returns whether it was done. @param {Run} run @param {string} route @param {object} [body] */
export async function act(run, route, body = {}, key = route) {
  if (latest.isSending) return false;
  latest = { run: run.id, key, isSending: true };
  redraw();
  const result = await request(`runs/${run.id}/${route}`, { method: "POST", body: JSON.stringify(body) })
    .then((response) => response.json())
    .then(
      ({ detail, recorded }) => ({ detail, recorded, error: undefined }),
      (error) => ({ error }),
    );
  // Until then, the page would offer again what has just been done.
  await Promise.all([reload(run, "work"), reload(run, "tree")]);
  latest = { run: run.id, key, ...result };
  redraw();
  return !result.error;
}

/** @param {Run} run @param {string} key */
export function resultOf(run, key) {
  return latest.run === run.id && latest.key === key ? latest : {};
}

/** @param {Run} run @param {string} key */
export function forgetResult(run, key) {
  if (resultOf(run, key).detail) latest = {};
}

/** @param {Run} run @param {string} key @param {boolean} [showsSuccess] */
export function outcome(run, key, showsSuccess = true) {
  const { detail, error } = resultOf(run, key);
  const text = error ? `Not done: ${error.message.replace(/\.$/, "")}. ${error.next_step}` : showsSuccess && detail;
  return h("span.outcome", { role: "status", class: error ? "error" : "quiet" }, text && withCode(text));
}

/**
 * Without `deed` it submits its form. The second half of a double click does nothing, since another button may have
 * come under the pointer.
 * @param {string} title @param {{ deed?: () => unknown, isPrimary?: boolean, disabled?: boolean, label?: string, key?: string }} how
 */
export function button(title, { deed, isPrimary, disabled, label, key = title }) {
  const onclick = (/** @type {MouseEvent} */ event) => void (event.detail > 1 ? event.preventDefault() : deed?.());
  return h(
    "button",
    {
      key,
      type: deed ? "button" : "submit",
      class: isPrimary && "primary",
      disabled: disabled || latest.isSending,
      "aria-label": label,
      onclick,
    },
    title,
  );
}

/** @param {string} selector @param {() => unknown} submit @param {...Content} content */
export function form(selector, submit, ...content) {
  return h(selector, { onsubmit: (/** @type {Event} */ event) => (event.preventDefault(), void submit()) }, content);
}
