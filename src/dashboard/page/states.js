// The look of each state of a run, a module or an item: a colour and an icon, so that colour is never the only sign.

import { h } from "./dom.js";
import { words } from "./format.js";
import { worded } from "./wording.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const ICONS = {
  check: `${RING}M5.25 8.25l2 2 3.5-4`,
  cross: `${RING}M6 6l4 4m0-4l-4 4`,
  alert: `${RING}M8 4.75V8.5M8 11v.01`,
  pause: `${RING}M6.5 6v4m3-4v4`,
  clock: `${RING}M8 5v3l2 1.5`,
  slash: `${RING}M3.75 12.25l8.5-8.5`,
  ring: RING,
  // It stands still, since an animation would keep a processor busy for the hours of a run.
  working: `${RING}M6.75 5.75v4.5L10.25 8Z`,
  fork: "M2 8h4l3.5-4H14M6 8l3.5 4H14",
  close: "M4 4l8 8m0-8l-8 8",
  theme: "M13.75 9.5A6 6 0 1 1 6.5 2.25a5 5 0 0 0 7.25 7.25Z",
};

/** In the order of a progress bar. @type {Record<string, [tone: string, icon: keyof typeof ICONS, label?: string]>} */
const STATES = {
  done: ["green", "check"],
  auditing: ["violet", "working"],
  checking: ["teal", "working"],
  waiting: ["slate", "clock"],
  repairing: ["orange", "working"],
  drafting: ["blue", "working"],
  splitting: ["pink", "working"],
  restoring: ["teal", "working"],
  held_up: ["amber", "clock"],
  split: ["pink", "fork"],
  needs_human: ["red", "alert", "Needs you"],
  paused: ["amber", "pause"],
  interrupted: ["amber", "pause"],
  abandoned: ["grey", "slash"],
  pending: ["grey", "ring"],

  not_started: ["grey", "ring"],
  planning: ["pink", "working"],
  running: ["blue", "working"],
  merging: ["blue", "working"],
  complete: ["green", "check"],
  needs_confirmation: ["amber", "alert", "Needs approval"],
  integration_failed: ["red", "cross"],
  incomplete: ["amber", "slash"],
  stopped: ["amber", "pause"],
  unreadable: ["red", "cross"],
  edited: ["amber", "alert", "Edit not built"],
  change_planned: ["amber", "alert", "Change not built"],
  broken: ["red", "cross", "Plan not valid"],

  passed: ["green", "check"],
  proven: ["green", "check"],
  tested: ["teal", "check"],
  ticked: ["green", "check"],
  refused: ["red", "cross"],
  failing: ["red", "cross"],
  unchecked: ["amber", "ring"],
  unproven: ["red", "cross"],
  below: ["amber", "alert"],
  manual: ["amber", "ring", "For a person"],
  not_done: ["amber", "clock", "Module not done"],
  uncited: ["amber", "ring"],
  due: ["amber", "clock"],
  stands: ["red", "cross"],
  mended: ["green", "check"],
};

/** @param {string} state */
export const tone = (state) => `tone-${STATES[state]?.[0] ?? "grey"}`;

/** @param {string} state @param {Run} [run] */
export const label = (state, run) => worded(STATES[state]?.[2] ?? words(state), run);

/** @param {string} state */
export const stateIcon = (state) => icon(STATES[state]?.[1] ?? "ring");

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
}

/** @param {string} state @param {Run} [run] */
export function pill(state, run) {
  return h("span.pill", { class: tone(state) }, stateIcon(state), label(state, run));
}

/** What matters most of a run. One that now asks for something else is never green. @param {Run} run */
export function stateOf(run) {
  if (run.error && run.error.message !== run.edit?.message) return "unreadable";
  if (run.held_up.length && !tally(run).some(([state]) => STATES[state]?.[1] === "working")) return "held_up";
  if (run.stage === "planning" || run.stage === "merging") return run.stage;
  const hasResult = ["complete", "needs_confirmation"].includes(run.status);
  if (run.edit && run.status !== "running" && (run.error || hasResult)) return run.edit.kind;
  return run.status === "needs_human" && !run.modules.needs_human ? "paused" : run.status;
}

/** A module is not shown at work while the model service holds it up. @param {Run} run @param {Module} module */
export function stateOfModule(run, { id, status }) {
  return run.held_up.some(({ module }) => module === id) ? "held_up" : status;
}

/** The states that a run's modules are in, with how many. @param {Run} run @returns {[string, number][]} */
export function tally(run) {
  const [order, amounts] = [Object.keys(STATES), { ...run.modules }];
  // A module may have several agents.
  for (const state of new Map(run.held_up.map(({ module, state }) => [module, state])).values()) {
    if (!state) continue;
    amounts[state]--;
    amounts.held_up = (amounts.held_up ?? 0) + 1;
  }
  return Object.entries(amounts)
    .filter(([, amount]) => amount > 0)
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}
