// What happened to a module, with the reason for each refusal.

import { h, memo } from "../dom.js";
import { count } from "../format.js";
import { empty } from "../parts.js";
import { stateIcon, tone } from "../states.js";
import { inBrief } from "./scores.js";

const clock = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
});

/** @type {Record<string, string>} */
const RUNGS = {
  repair: "Sent to the same executor for repair",
  takeover: "Given to a fresh executor",
  split: "To be split",
  upgrade: "Given to the stronger model",
};
/** @type {Record<string, string>} */
const CHOICES = {
  abandon: "abandon it",
  change_approach: "change the approach",
  pause: "pause it",
  custom: "instruct the executor",
};

/** For each event: the state whose look it has, a title, and any reasons. @type {Record<string, (entry: Entry) => [string, string, string[]?]>} */
const TOLD = {
  "agent.assigned": ({ specialist }) => ["pending", `Assigned to ${specialist}`],
  "executor.round": ({ commit, dropped, fault }) => [
    fault ? "refused" : "pending",
    `Written, as ${commit.slice(0, 8)}`,
    [
      fault && `Fault in ${fault.cause}: ${fault.reason}`,
      dropped.length && `Dropped, as not its to write: ${dropped.join(", ")}`,
    ],
  ],
  "checks.round": ({ findings }) =>
    findings.length ? ["refused", "The checks refused it", findings] : ["passed", "The checks passed"],
  "auditor.round": ({ refusals }) =>
    refusals.length
      ? ["refused", "The auditor refused it", refusals.map((/** @type {{ reason: string }} */ { reason }) => reason)]
      : ["passed", "The auditor passed it"],
  "contract.scored": ({ scores }) =>
    scores.length ? ["pending", "Scored", [scores.map(inBrief).join("\n")]] : ["pending", "No score stands"],
  "module.reconsidered": () => ["waiting", "Tried again, as the team's checks were edited"],
  "module.escalated": ({ rung }) => ["waiting", RUNGS[rung]],
  "module.fallback": () => ["waiting", "Returned to its best commit"],
  "module.split": ({ children }) => ["split", `Split into ${count(children.length, "part")}`],
  "module.split_failed": ({ reason }) => ["refused", "It could not be split", [reason]],
  "module.sent_back": ({ reasons }) => ["refused", "Sent back after it was done", reasons],
  "module.outdated": ({ names }) => ["waiting", "Upstream changed what it uses", [names.join(", ")]],
  "module.blocked": ({ cause, reason }) => ["needs_human", `Stuck. Root cause: ${cause}`, [reason]],
  "module.decided": ({ choice, text }) => ["manual", `A person chose to ${CHOICES[choice]}`, [text]],
  "module.ticked": ({ item }) => ["ticked", `A person ticked ${item}`],
  "agent.crash": ({ reason }) => ["refused", "The agent crashed", [reason]],
  "module.done": () => ["done", "Done"],
};

export const history = memo((/** @type {Entry[]} */ entries) => {
  if (!entries.length)
    return empty("Nothing has happened yet", h("p", null, "Each round, refusal and answer is listed here."));
  return h(
    "ol.history",
    null,
    entries.map((entry) => {
      const [state, title, reasons = []] = TOLD[entry.event]?.(entry) ?? ["pending", entry.event];
      return h(
        "li",
        { class: tone(state) },
        h("div.line", null, stateIcon(state), h("strong", null, title), h("time", null, clock.format(entry.ts))),
        reasons.filter(Boolean).map((reason) => h("pre.reason", null, reason)),
      );
    }),
  );
});
