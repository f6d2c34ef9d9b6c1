// What happened to a module, with the reason for each refusal.

import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { empty } from "../parts.js";
import { stateIcon, tone } from "../states.js";
import { worded } from "../wording.js";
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

/** @typedef {[state: string, title: string, reasons?: string[]]} Told */

/** @type {Record<string, (entry: Entry, isStep: boolean) => Told>} */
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
  "auditor.round": audit,
  "agent.backoff": ({ reason }) => ["held_up", "The model service failed", [reason]],
  "agent.silent": ({ silent_ms }) => ["held_up", `The model service sent nothing for ${duration(silent_ms)}`],
  "executor.assumption": ({ text }) => ["pending", "Assumed, where the PRD is silent", [text]],
  "executor.claim": ({ path }) => ["pending", `Also changes ${path}`],
  "executor.package": ({ name }) => ["pending", `Added the package ${name}`],
  "mcp.fault": ({ server, reason }) => ["refused", `The MCP server ${server} failed`, [reason]],
  "module.reopened": () => ["waiting", "Tried again, as its entry in the plan has changed"],
  "module.reconsidered": () => ["waiting", "Tried again, as the team's checks were edited"],
  "contract.scored": ({ scores }) =>
    scores.length ? ["pending", "Scored", [scores.map(inBrief).join("\n")]] : ["pending", "No score stands"],
  "module.escalated": ({ rung }) => ["waiting", worded(RUNGS[rung])],
  "module.fallback": () => ["waiting", "Returned to its best commit"],
  "module.split": ({ children }) => ["split", worded(`Split into ${count(children.length, "part")}`)],
  "module.split_failed": ({ reason }) => ["refused", worded("It could not be split"), [reason]],
  "module.sent_back": ({ reasons }) => ["refused", "Sent back after it was done", reasons],
  "module.outdated": ({ names }) => ["waiting", "Upstream changed what it uses", [names.join(", ")]],
  "module.blocked": ({ cause, reason }) => ["needs_human", `Stuck. Root cause: ${cause}`, [reason]],
  "module.decided": ({ choice, text }) => ["manual", worded(`A person chose to ${CHOICES[choice]}`), [text]],
  "module.ticked": ({ item }) => ["ticked", `A person ticked ${item}`],
  "module.unticked": ({ item }) => ["manual", `A person unticked ${item}`],
  "agent.crash": ({ reason }) => ["refused", "The agent crashed", [reason]],
  "module.done": () => ["done", "Done"],
};

/** It names only a judge who was asked. @param {Entry} entry @param {boolean} isStep @returns {Told} */
function audit({ refusals, judge }, isStep) {
  const reasons = refusals.map((/** @type {{ reason: string }} */ { reason }) => reason);
  if (judge === "contract") return ["refused", "The sprint contract refused it", reasons];
  // A step's merge is tried after its review, and the program's refusal has a kind.
  if (judge === "auditor" && !(isStep && refusals[0]?.kind)) {
    const who = isStep ? "Its review" : "The auditor";
    return reasons.length ? ["refused", `${who} refused it`, reasons] : ["passed", `${who} passed it`];
  }
  if (reasons.length) return ["refused", "The checks refused it", reasons];
  return ["pending", isStep ? "Accepted with no review" : "Not audited again, as nothing in it is new"];
}

/** An outage is one line, however many tries it took. @param {Entry[]} entries */
function withRepeats(entries) {
  /** @type {{ entry: Entry, times: number }[]} */
  const lines = [];
  for (const entry of entries) {
    const last = lines.at(-1);
    const isAgain = entry.event === "agent.backoff" && last?.entry.event === entry.event;
    if (last && isAgain) Object.assign(last, { entry, times: last.times + 1 });
    else lines.push({ entry, times: 1 });
  }
  return lines;
}

/** @param {Run} run @param {Module} module @param {Entry[]} entries */
export function history(run, module, entries) {
  if (!entries.length)
    return empty(
      module.seq > 0 ? "No round has ended yet" : "It has not begun",
      h("p", null, "Each round, refusal, outage and answer is listed here."),
    );
  return h(
    "ol.history",
    null,
    withRepeats(entries).map(({ entry, times }) => {
      const [state, title, reasons = []] = TOLD[entry.event]?.(entry, Boolean(run.harness)) ?? ["pending", entry.event];
      return h(
        "li",
        { class: tone(state) },
        h(
          "div.line",
          null,
          stateIcon(state),
          h("strong", null, title, times > 1 && ` ${times} times`),
          h("time", null, clock.format(entry.ts)),
        ),
        reasons.filter(Boolean).map((reason) => h("pre.reason", null, reason)),
      );
    }),
  );
}
