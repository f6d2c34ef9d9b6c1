// task.yaml as it stands, for review.

import { act, button, outcome, useWork } from "../acting.js";
import { h } from "../dom.js";
import { cost, count, number, words } from "../format.js";
import { card, codes, empty, facts, loaded, moduleLinks, notice } from "../parts.js";
import { use } from "../store.js";
import { questions } from "./questions.js";

const MOST_SHOWN_OPEN = 12;

/** @param {Run} run @param {Tree} tree */
export function plan(run, tree) {
  return loaded(use(run, "plan", [run.live]), (/** @type {Plan | null} */ plan) => {
    if (!plan)
      return empty("There is no task.yaml", h("p", null, "The graph shows the plan that the last run followed."));
    const { goal, modules, commands, settings } = plan;
    const known = new Set(tree.modules.map((module) => module.id));
    const isWorking = useWork(run).data?.working ?? run.live;
    return [
      questions(run, plan.questions, isWorking),
      plan.is_behind && !isWorking && behind(run),
      card(
        "Goal",
        h(
          "div.inset",
          null,
          h("p.verbatim", null, goal),
          facts([
            [
              "Size",
              `${count(modules.length, "module")} in ${count(modules.at(-1)?.layer ?? 0, "layer")}, about ${number(plan.total_lines)} lines of ${plan.language}`,
            ],
            [
              "Estimate",
              `${number(plan.estimated_tokens)} tokens (${cost({ cost_usd: plan.estimated_usd, known_cost_usd: 0 })}), plus the model's reasoning and any repairs`,
            ],
            [
              "Not covered",
              plan.uncovered_sections.length > 0 &&
                `${plan.uncovered_sections.join("; ")} (every executor gets these PRD sections)`,
            ],
            ["Your revisions", list(plan.revisions)],
            ["Will not be built", list([...plan.will_not_have, ...plan.out_of_scope])],
            ["Cited by no item", list(plan.uncited)],
            ["Packages", codes(plan.packages)],
            ["Programs", codes(plan.system_tools)],
            ["Servers", codes(plan.services)],
            ...Object.entries(commands).map(commandFact),
            ["Settings", settings && codes([JSON.stringify(settings)])],
          ]),
        ),
      ),
      card(
        "Modules",
        modules.map((module) =>
          h(
            "details",
            { key: module.id, open: modules.length <= MOST_SHOWN_OPEN },
            h(
              "summary",
              null,
              h("span.id", null, module.id),
              h("strong", null, module.name),
              !known.has(module.id) && h("span.tag", null, "new"),
              h(
                "span.quiet",
                null,
                `layer ${module.layer} · about ${number(module.estimate_lines)} lines · ${count(module.acceptance.length, "item")}`,
              ),
            ),
            h(
              "div.inset",
              null,
              h("p.verbatim", null, module.objective),
              facts([
                ["Needs", moduleLinks(module.dependencies)],
                ["Owns", codes(module.owns)],
                ["Covers", module.covers.join("; ")],
                [
                  "Acceptance",
                  h(
                    "ul.bare",
                    null,
                    module.acceptance.map((item) =>
                      h(
                        "li",
                        null,
                        h("span.id", null, item.id),
                        " ",
                        item.text,
                        item.check === "manual" && [" ", h("span.tag", null, "manual")],
                      ),
                    ),
                  ),
                ],
                [
                  "Contract",
                  Object.entries(module.contract).map(([file, signatures]) =>
                    h("pre", null, h("span.quiet", null, file), "\n", signatures.join("\n")),
                  ),
                ],
              ]),
            ),
          ),
        ),
      ),
    ];
  });
}

/** @param {Run} run */
function behind(run) {
  return notice(
    "paused",
    h("p", null, "The PRD or an answer has changed since this plan. A run brings it into line before it builds."),
    h("div.line", null, button("Update the plan now", { deed: () => act(run, "plan") }), outcome(run, "plan", false)),
  );
}

/** @param {string[]} texts */
function list(texts) {
  return texts.map((text) => h("p.verbatim", null, text));
}

/** @param {[string, Plan["commands"][string]]} entry @returns {[string, Content]} */
function commandFact([name, commands]) {
  return [name === "ready" ? "Ready at" : `${words(name)} command`, codes([commands ?? []].flat())];
}
