// The limits of the task's next work. Nothing but this form changes them.

import { act, button, form, outcome, resultOf } from "../acting.js";
import { h } from "../dom.js";
import { keep, textBox, typed } from "../drafts.js";
import { cost, limitInDollars, number, tokens } from "../format.js";
import { notice } from "../parts.js";

/** Those that hold from now on. @param {Run} run @param {Work} [work] @returns {Limits} */
export function limitsOf(run, work) {
  return work?.budget && !work.budget.unconfirmed && work.offers.includes("budget") ? work.budget : run;
}

/** Takes the keyboard to the form. @param {string} limit Which one, as `tokens` or `cost`. */
export function goToBudget(limit) {
  document.querySelector(".budget")?.setAttribute("open", "");
  /** @type {HTMLElement | null} */ (document.querySelector(`.budget [name=${limit}]`))?.focus();
}

/** @param {Run} run @param {Work} work */
export function budgetForm(run, work) {
  if (!work.budget || !work.offers.includes("budget")) return null;
  const { unconfirmed } = work.budget;
  const { max_tokens, max_cost_usd } = limitsOf(run, work);
  const keys = [`${run.id}/max_tokens`, `${run.id}/max_cost`];
  const submit = async () => {
    const [inTokens, inMoney] = keys.map((key) => typed(key).trim());
    const limits = {
      max_tokens: inTokens ? Number(inTokens.replaceAll(",", "")) : undefined,
      max_cost: inMoney || undefined,
    };
    if (await act(run, "budget", limits)) keys.forEach((key) => keep(key, ""));
  };
  const isInTheWay = (run.cause === "budget" || unconfirmed) && work.offers.includes("run");
  return h(
    "details.budget",
    {
      open: Boolean(isInTheWay || resultOf(run, "budget").key),
      created: (/** @type {HTMLDetailsElement} */ details) => (details.open ||= keys.some(typed)),
    },
    h(
      "summary",
      null,
      h("strong", null, "Budget"),
      h(
        "span.quiet",
        null,
        max_tokens !== null && `${number(max_tokens)} tokens, and `,
        max_cost_usd === null ? "no limit in money" : limitInDollars(max_cost_usd),
      ),
    ),
    form(
      "form.inset",
      submit,
      unconfirmed && notice("paused", `Nothing starts from here until you set the budget: ${unconfirmed}.`),
      h(
        "p.quiet",
        null,
        `It is for the whole task, which has used ${tokens(run.token_used, run.unmetered_turns)} tokens (${cost(run)}). `,
        "A limit that you leave empty stays as it is.",
      ),
      h(
        "div.fields",
        null,
        field("Most tokens", keys[0], {
          placeholder: max_tokens === null ? "" : number(max_tokens),
          name: "tokens",
          inputmode: "numeric",
          pattern: String.raw`\s*(\d{1,15}|\d{1,3}(,\d{3}){1,4})\s*`,
          title: "A whole number, such as 2,000,000",
        }),
        field("Most US dollars, or none", keys[1], { name: "cost", placeholder: String(max_cost_usd ?? "none") }),
        button("Set the budget", {}),
      ),
      outcome(run, "budget"),
    ),
  );
}

/** @param {string} title @param {string} key @param {object} props */
function field(title, key, props) {
  return h("label.instruction", null, title, textBox("input", key, { type: "text", autocomplete: "off", ...props }));
}
