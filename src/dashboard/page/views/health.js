// The plan's shape, and the state of what was delivered.

import { h } from "../dom.js";
import { count, number, percent } from "../format.js";
import { card, codes, empty, facts, loaded, moduleLink, moduleLinks, notice, table } from "../parts.js";
import { pill } from "../states.js";
import { use } from "../store.js";

/** @param {Run} run */
export function health(run) {
  // It reads all the code, so it is not asked for at every event.
  return loaded(
    use(run, "health", [run.modules.done, run.status, run.open_manual_items]),
    (/** @type {Health | null} */ health) => {
      if (!health)
        return empty("There is no task.yaml", h("p", null, "The health report compares the code with the plan."));
      const { plan, delivery, out_of_date } = health;
      return [
        card(
          "The plan",
          h(
            "div.inset",
            null,
            facts([
              ["Shape", `${count(plan.modules, "module")}, ${plan.depth} deep and ${plan.width} wide`],
              ["Much depended on", plan.hubs.map((hub) => [moduleLink(hub), ` (${hub.dependants} dependants) `])],
              ["Too large", moduleLinks(plan.too_large)],
              ["Too small", moduleLinks(plan.too_small)],
              ["No contract", moduleLinks(plan.without_contract)],
              ["Not covered", plan.uncovered_sections.join("; ")],
            ]),
          ),
        ),
        out_of_date && notice("paused", `The delivery is not shown: ${out_of_date}.`),
        delivery
          ? [measures(delivery), trace(delivery)]
          : !out_of_date &&
            empty(
              "No module is done yet",
              h(
                "p",
                null,
                "Sizes, real imports and the trace from the PRD to its tests appear here as modules finish.",
              ),
            ),
      ];
    },
  );
}

/** @param {Delivery} delivery */
function measures({ modules }) {
  const rows = modules.map((module) => [
    moduleLink(module),
    number(module.source_lines),
    module.tests,
    module.test_density.toFixed(2),
    percent(module.doc_density),
    moduleLinks(module.real_dependencies),
    facts([
      ["Declared, not imported", moduleLinks(module.unused_dependencies)],
      ["Imported, not declared", moduleLinks(module.undeclared_dependencies)],
      ["Unused exports", codes(module.unused_exports)],
    ]),
  ]);
  return card(
    "The delivery",
    table(["Module", ">Lines", ">Tests", ">Test density", ">Documented", "Imports from", "Findings"], rows),
  );
}

/** @param {Delivery} delivery */
function trace(delivery) {
  return card(
    "From the PRD to its tests",
    delivery.trace.map(({ section, items }) => {
      const results = [...Map.groupBy(items, (item) => item.result)].map(
        ([result, own]) => `${own.length} ${result.replaceAll("_", " ")}`,
      );
      return h(
        "details",
        null,
        h(
          "summary",
          null,
          h("strong", null, section ?? "No section"),
          h("span.quiet", null, results.join(", ") || "no module covers it"),
        ),
        items.length > 0 &&
          table(
            ["Item", "What it says", ">Tests", "Result"],
            items.map((item) => [
              [moduleLink({ id: item.module }), " ", h("span.id", null, item.id)],
              item.text,
              item.tests.length,
              pill(item.result),
            ]),
          ),
      );
    }),
  );
}
