// Each statement of the PRD with what shows that it holds, and what the last auditor found in use.

import { h, memo } from "../dom.js";
import { count } from "../format.js";
import { card, codes, empty, facts, loaded, moduleLink, notice, withCode } from "../parts.js";
import { hrefWith } from "../place.js";
import { pill } from "../states.js";
import { use } from "../store.js";
import { withScreenshots } from "./screenshots.js";

/** @type {Record<string, string>} */
const LAST_AUDIT = {
  passed: "An auditor has used the product as its first user would, and no finding stands.",
  failing: "An auditor has used the product as its first user would, and a finding stands.",
  due: "The last auditor has not tried the latest work yet.",
  not_held: "No auditor has used the whole product.",
};

/** @param {Run} run @param {Tree} tree */
export function requirements(run, tree) {
  // It reads every module's evidence, so it is not asked for at every event.
  const inputs = [run.live || run.seq, run.status, run.open_manual_items, tree.modules.map((module) => module.status)];
  return loaded(use(run, "requirements", inputs), (/** @type {Trace | null} */ trace) => {
    if (!trace) return empty("There is no task.yaml", h("p", null, "It says which items show each requirement."));
    return [
      lastAudit(trace),
      withScreenshots(run, forAPerson(trace)),
      statements(trace),
      trace.other_items.length > 0 && otherItems(trace.other_items),
      trace.assumptions.length > 0 &&
        card(
          "What the authors assumed where the PRD is silent",
          rows(trace.assumptions, (text) => text),
        ),
    ];
  });
}

/** @template T @param {T[]} all @param {(one: T) => Content} view */
function rows(all, view) {
  return (
    all.length > 0 &&
    h(
      "ul.rows",
      null,
      all.map((one) => h("li", null, view(one))),
    )
  );
}

/** @param {Trace} trace */
function lastAudit({ last_audit, found_in_use, remarks_from_use }) {
  const output = (/** @type {string} */ text) => h("pre", null, text);
  return card(
    ["The last audit", pill(last_audit)],
    h("p.inset.quiet", null, LAST_AUDIT[last_audit]),
    rows(found_in_use, ({ requirement, command, expected, got, module, state }) => [
      h("div.verdict", null, h("strong", null, requirement), pill(state)),
      facts([
        ["Module", moduleLink({ id: module })],
        ["Command", output(command)],
        ["Expected", output(expected)],
        ["Got", output(got)],
      ]),
    ]),
    rows(remarks_from_use, (remark) =>
      h("p", null, h("span.quiet", null, "Noticed, but no command shows it: "), remark),
    ),
  );
}

/** @param {Trace} trace */
function forAPerson({ requirements }) {
  const items = requirements
    .flatMap(({ items }) => items)
    .filter(({ result }) => ["manual", "ticked"].includes(result));
  const distinct = [...new Map(items.map((item) => [`${item.module}/${item.id}`, item])).values()];
  return distinct.length > 0 && card("What only a person can check", rows(distinct, evidence));
}

const otherItems = memo((/** @type {TracedItem[]} */ all) => card("Items that cite no statement", rows(all, evidence)));

/** @param {TracedItem} item */
function evidence({ module, id, text, tests, result }) {
  return [
    h(
      "div.verdict",
      null,
      h("span", null, moduleLink({ id: module }), " ", h("span.id", null, id), " ", text),
      pill(result),
    ),
    tests.length > 0 && h("p", null, codes(tests)),
  ];
}

const statements = memo((/** @type {Trace} */ { requirements }) => {
  if (!requirements.some(({ items }) => items.length)) {
    return notice(
      "paused",
      h(
        "p",
        null,
        "This plan's items cite no statement of the PRD, so their tests can be traced only ",
        h("a", { href: hrefWith({ tab: "health", module: undefined }) }, "by section"),
        ".",
      ),
    );
  }
  const open = requirements.filter(({ is_shown }) => !is_shown).length;
  const summary = `${count(requirements.length, "statement")} of the PRD${open ? `; the first ${open} not shown to hold` : ""}`;
  return card(["Requirements", h("small", null, summary)], requirements.map(statement));
});

/** @param {Trace["requirements"][0]} requirement */
function statement({ id, text, section, result, items }) {
  const tests = new Set(items.flatMap((item) => item.tests)).size;
  return h(
    "details.requirement",
    { key: id },
    h(
      "summary",
      null,
      h("span.id", null, id),
      h("span.text", null, withCode(text)),
      tests > 0 && h("small", null, count(tests, "test")),
      pill(result),
    ),
    h(
      "div.inset",
      null,
      h("p.quiet", null, section && `From “${section}”. `, !items.length && "No acceptance item cites it."),
      items.map(evidence),
    ),
  );
}
