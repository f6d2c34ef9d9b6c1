// Tokens and their cost by role and by module, against the budget.

import { useWork } from "../acting.js";
import { h } from "../dom.js";
import { cost, count, dollars, number, percent, tokens, words } from "../format.js";
import { card, empty, loaded, meter, moduleLink, notice, table } from "../parts.js";
import { use } from "../store.js";
import { worded } from "../wording.js";
import { limitsOf } from "./budget.js";

const COLUMNS = [">Used", ">Cost", "Share", ">Input", ">Output", ">From cache", ">Hit rate", ">Requests"];

/** @param {number} share */
export function budgetState(share) {
  return share >= 0.9 ? "failing" : share >= 0.7 ? "paused" : "running";
}

/** @param {Run} run @param {Tree} tree */
export function usage(run, tree) {
  return loaded(use(run, "usage"), (/** @type {Usage} */ bill) => {
    const { run: all, per_role, per_module, unpriced_models } = bill;
    const { max_tokens, max_cost_usd } = limitsOf(run, useWork(run).data);
    if (!all.calls && !all.unmetered_turns)
      return empty("No tokens used yet", h("p", null, "Each request is counted here as the provider reports it."));
    const names = new Map(tree.modules.map((module) => [module.id, module.name]));
    const dearestFirst = (/** @type {Record<string, Figures>} */ accounts) =>
      Object.entries(accounts).sort(([, a], [, b]) => (b.billable ?? 0) - (a.billable ?? 0));
    /** @param {Content} title @param {Figures} own @returns {Content[]} */
    const row = (title, own) => {
      const share = own.billable === null ? null : own.billable / (all.billable || 1);
      return [
        title,
        h("b", null, tokens(own.billable, own.unmetered_turns)),
        cost(own, 4, "unknown"),
        share !== null && h("div.line.share", null, meter(share, "running"), percent(share)),
        ...[own.input, own.output, own.cache_read].map((amount) => tokens(amount, 0)),
        percent(own.cache_rate),
        tokens(own.billable === null ? null : own.calls, 0),
      ];
    };
    return [
      all.unmetered_turns > 0 &&
        notice(
          "paused",
          `The tokens of ${count(all.unmetered_turns, "turn")} are unknown, because the agent reports no usage. The budget cannot count them.`,
        ),
      unpriced_models.length > 0 &&
        notice(
          "paused",
          `The price of ${unpriced_models.join(", ")} is unknown. Give it under "prices" in your settings, and the next run records it.`,
        ),
      max_tokens !== null &&
        all.billable !== null &&
        budget("Budget", all.billable, max_tokens, number, "Used is input plus output. Cached input is not counted."),
      max_cost_usd !== null &&
        budget("Budget in money", all.known_cost_usd, max_cost_usd, dollars, "Cached input is included."),
      card(
        "By role",
        table(
          ["Role", ...COLUMNS],
          [
            ...dearestFirst(per_role).map(([role, own]) => row(worded(words(role)), own)),
            row(h("b", null, "All"), all),
          ],
        ),
      ),
      Object.keys(per_module).length > 0 &&
        card(
          worded("By module"),
          table(
            [worded("Module"), ...COLUMNS],
            dearestFirst(per_module).map(([id, own]) =>
              row(names.has(id) ? moduleLink({ id, name: names.get(id) }) : `${id} (no longer planned)`, own),
            ),
          ),
        ),
    ];
  });
}

/** @param {string} title @param {number} spent @param {number} most @param {(amount: number) => string} show @param {string} note */
function budget(title, spent, most, show, note) {
  const share = most > 0 ? spent / most : 1;
  return card(
    title,
    h(
      "div.inset",
      null,
      h(
        "p",
        null,
        h("b", null, `${percent(share)} used`),
        `: ${show(spent)} of ${show(most)}, with ${show(Math.max(0, most - spent))} left. `,
        h("span.quiet", null, note),
      ),
      meter(share, budgetState(share)),
    ),
  );
}
