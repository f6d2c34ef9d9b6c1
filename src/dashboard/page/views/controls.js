// The next step and its button, or the work under way and the way to stop it.

import { act, button, forgetResult, outcome, resultOf } from "../acting.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { command, failure, notice, withCode } from "../parts.js";
import { hrefWith } from "../place.js";
import { goToBudget } from "./budget.js";

const INTERRUPTED = 130;

/** @type {Record<string, string>} */
const DOING = {
  planning: "The planner is at work.",
  new: "The plan is being written.",
  plan: "The plan is being written.",
  revise: "The plan is being revised.",
  change: "A change is under way.",
};

/** @param {Run} run @param {Work} [work] */
export function nextStep(run, work) {
  if (!work?.working) forgetResult(run, "stop");
  return h("div.next", { role: "status" }, work?.working ? underWay(run, work) : run.next && idle(run, run.next, work));
}

/** @param {Run} run @param {Work} work */
function underWay(run, { order }) {
  const isStopping = Boolean(resultOf(run, "stop").detail);
  return notice(
    "running",
    h("p", null, DOING[order?.kind ?? run.stage] ?? "The run is under way.", " It goes on if you close this page."),
    order?.request && h("p.asked", null, order.request),
    h("div.deed", null, outcome(run, "stop"), button("Stop", { deed: () => act(run, "stop"), disabled: isStopping })),
  );
}

/** @param {Run} run @param {NonNullable<Run["next"]>} next @param {Work} [work] */
function idle(run, next, work) {
  const route = work?.offers.find((offer) => ["plan", "run", "approve"].includes(offer));
  const isCalm = ["not_started", "complete"].includes(run.status);
  const questions = work?.offers.includes("revise") && work.open_questions;
  // A run would stop again at once, and no button raises a limit by itself.
  const spent = next.command?.match(/ --max-(tokens|cost) [\d.]+$/)?.[1];
  return notice(
    next.command ? (isCalm ? "running" : "paused") : run.status,
    h("p.verbatim", null, withCode(next.text)),
    next.command && command(next.command),
    route &&
      h(
        "div.deed",
        null,
        outcome(run, route, false),
        questions ? h("a", { href: hrefWith({ tab: "plan" }) }, count(questions, "open question")) : null,
        spent
          ? button("Raise the budget", { deed: () => goToBudget(spent), isPrimary: true })
          : button(titleOf(route, run), { deed: () => act(run, route), isPrimary: true }),
      ),
  );
}

/** @param {string} route @param {Run} run */
function titleOf(route, run) {
  if (route !== "run") return route === "plan" ? "Plan it" : "Accept the result";
  if (run.status === "not_started") return "Start the run";
  return run.edit ? "Build the change" : "Resume the run";
}

/** Why the latest work gave no result. What was asked for can be sent again. @param {Run} run @param {Work} work */
export function failedWork(run, { error, order }) {
  if (!error) return null;
  const { kind = "", request, plan_only } = order ?? {};
  const fault =
    error.exit_code === INTERRUPTED
      ? { message: "It was stopped before it began to build.", next_step: "" }
      : { message: `Not done: ${error.error}`, next_step: error.next_step };
  // A change that is built at once may be in the plan already.
  const canRepeat = kind === "revise" || plan_only;
  return failure(
    fault,
    request && h("p.asked", null, request),
    canRepeat &&
      h(
        "div.line",
        null,
        button("Ask again", { deed: () => act(run, kind, { request, plan_only }) }),
        outcome(run, kind, false),
      ),
  );
}
