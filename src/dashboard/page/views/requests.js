// Asking for a revision of the plan, or a change of what was built, and what a planned change would touch.

import { act, button, form, outcome } from "../acting.js";
import { h } from "../dom.js";
import { keep, textBox, typed } from "../drafts.js";
import { cost, number } from "../format.js";
import { card, codes, facts, moduleLinks } from "../parts.js";

const WORDS = {
  revise: {
    title: "Revise the plan",
    note: "The planner edits it. Your words outrank the PRD.",
    example: "Leave out the export, and keep the data in SQLite.",
    send: "Revise it",
  },
  change: {
    title: "Ask for a change",
    note: "You see what it would touch and cost before anything is built.",
    example: "Add --dry-run to export.",
    send: "Plan the change",
  },
};

/** @param {Run} run @param {Work} work */
export function requestForm(run, { offers }) {
  const route = offers.find((offer) => offer === "revise" || offer === "change");
  if (!route) return null;
  // One draft for both, so that words which were meant as a revision are still there once the plan is built.
  const [key, { title, note, example, send }] = [`${run.id}/request`, WORDS[route]];
  const submit = async () => {
    const request = typed(key);
    if (await act(run, route, route === "change" ? { request, plan_only: true } : { request })) keep(key, "");
  };
  return h(
    "details",
    { created: (/** @type {HTMLDetailsElement} */ details) => (details.open = Boolean(typed(key))) },
    h("summary", null, h("strong", null, title), h("span.quiet", null, note)),
    form(
      "form.inset",
      submit,
      h(
        "div.instruction",
        null,
        textBox("textarea", key, { rows: 3, required: true, placeholder: example, "aria-label": title }),
      ),
      h("div.line", null, button(send, { isPrimary: true }), outcome(run, route, false)),
    ),
  );
}

/** @param {Work} work */
export function plannedChange({ change }) {
  if (!change) return null;
  const { modules, retested, files, symbols, tests, tokens, cost_usd } = change.forecast;
  const price = cost({ cost_usd, known_cost_usd: 0 });
  return card(
    "A change is planned, and not built yet",
    h(
      "div.inset",
      null,
      h("p.asked", null, change.request),
      facts([
        ["Reworks", modules.length ? moduleLinks(modules) : "no module"],
        ["Tests again", moduleLinks(retested)],
        ["Files", codes(files)],
        ["Declarations", codes(symbols)],
        ["Tests", codes(tests)],
        [
          "Estimate",
          tokens !== null &&
            `up to about ${number(tokens)} tokens (${price}), plus the model's reasoning and any repairs`,
        ],
      ]),
    ),
  );
}
