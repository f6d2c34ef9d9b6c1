// One module, beside the run.

import { h } from "../dom.js";
import { cost, count, duration, tokens } from "../format.js";
import { codes, empty, facts, loaded, markdown, moduleLinks, tabs } from "../parts.js";
import { here, hrefWith } from "../place.js";
import { icon, pill, stateOfModule } from "../states.js";
import { use } from "../store.js";
import { worded } from "../wording.js";
import { sendBack } from "./decisions.js";
import { diff } from "./diff.js";
import { focusNode } from "./graph.js";
import { history } from "./history.js";
import { scores } from "./scores.js";

/** @type {Record<string, string>} */
const EVIDENCE = {
  proven: "passing, and failing when the code is emptied",
  tested: "passing, but not seen to fail without the code",
  unchecked: "read by the auditor; nothing that was run shows it",
  unproven: "not shown to pass",
};

/** @type {Record<string, string>} */
const HOLDS = { needs_human: "Stuck", paused: "Paused", abandoned: "Abandoned" };

/** @type {string | undefined} */
let lastShown;

/** @param {Run} run @param {Tree} tree */
export function modulePane(run, tree) {
  const { module: id, section } = here();
  // The keyboard goes back to where it came from.
  if (!id && lastShown) queueMicrotask(focusNode.bind(null, lastShown));
  lastShown = id;
  const module = tree.modules.find((module) => module.id === id);
  if (!module) return null;

  const route = `modules/${encodeURIComponent(module.id)}`;
  const inputs = [module.seq, module.status, run.live];
  /** @type {Resource<Detail>} */
  const detail = use(run, route, inputs);
  /** @type {[id: string, title: string, view: (detail: Detail) => Content, isOffered?: boolean][]} */
  const sections = [
    ["overview", "Overview", (detail) => overview(run, module, detail)],
    ["history", "History", (detail) => history(run, module, detail.history)],
    ["contract", "Contract", contract, !run.harness],
    [
      "book",
      "Task book",
      ({ task_book }) =>
        task_book
          ? h("pre.document", null, task_book)
          : empty("No task book yet", h("p", null, worded("It is written when the executor starts on this module."))),
    ],
    [
      "report",
      "Report",
      ({ report }) =>
        report
          ? markdown(report)
          : empty("No report yet", h("p", null, "The specialist writes it at the end of its turn.")),
      Boolean(run.harness),
    ],
    [
      "diff",
      "Diff",
      () =>
        module.children.length
          ? empty("Its parts hold the work", h("p", null, moduleLinks(module.children)))
          : loaded(use(run, `${route}/diff`, inputs), diff),
    ],
  ];
  const offered = sections.filter(([, , , isOffered = true]) => isOffered);
  const [current, , view] = offered.find(([id]) => id === section) ?? offered[0];
  return h(
    "aside.pane",
    {
      key: module.id,
      "aria-label": `${worded("Module")} ${module.id}`,
      tabindex: -1,
      created: (/** @type {HTMLElement} */ pane) => queueMicrotask(() => pane.focus({ preventScroll: true })),
    },
    h(
      "header",
      null,
      h(
        "div.line",
        null,
        h("h2", null, module.name),
        module.id !== module.name && h("span.id", null, module.id),
        pill(stateOfModule(run, module)),
        h("a.button.plain", { href: hrefWith({ module: undefined }), "aria-label": "Close" }, icon("close")),
      ),
      tabs(
        worded("Parts of the module"),
        offered.map(([id, title]) => [id, title]),
        current,
        (section) => hrefWith({ section }),
      ),
    ),
    h("div.body", { key: current, tabindex: 0 }, loaded(detail, view)),
  );
}

/** @param {Run} run @param {Module} module @param {Detail} detail */
function overview(run, module, { objective, owns, covers, items, commit }) {
  const billed = `${tokens(module.token_used, module.unmetered_turns)} tokens (${cost(module)})`;
  return [
    objective && h("p.verbatim", null, objective),
    module.reason && [
      h("h3", null, `${HOLDS[module.status]}. Root cause: ${module.cause}`),
      h("pre.reason", { tabindex: 0 }, module.reason),
    ],
    facts([
      ["Specialist", module.specialist],
      ["So far", module.seq > 0 && `${duration(module.duration_ms)}, ${billed}, ${count(module.refusals, "refusal")}`],
      ["Needs", moduleLinks(module.dependencies)],
      ["Part of", module.parent && moduleLinks([module.parent])],
      [worded("Split into"), moduleLinks(module.children)],
      ["Owns", codes(owns)],
      ["Covers", covers.join("; ")],
    ]),
    module.scores.length > 0 && [h("h3", null, "Sprint contract"), scores(module.scores)],
    items.length > 0 &&
      !module.children.length && [
        h("h3", null, "Acceptance", commit && h("span.id", null, ` of commit ${commit.slice(0, 8)}`)),
        h("ul.items", null, items.map(item)),
      ],
    ["done", "abandoned"].includes(module.status) && !module.children.length && sendBack(run, module),
  ];
}

/** @param {Item} item */
function item({ id, text, verdict, reason, evidence, tests }) {
  const test = (/** @type {Item["tests"][0]} */ { file, line, name, listing }) =>
    h(
      "pre",
      null,
      h("b", null, name),
      h("span.quiet", null, `  ${file}${line ? `:${line}` : ""}`),
      listing.map((code) => `\n${code}`),
    );
  return h(
    "li",
    { key: id },
    h("div.claim", null, h("span.id", null, id), h("span", null, text), pill(verdict)),
    reason && h("pre.reason", null, reason),
    tests.length > 0
      ? h(
          "details",
          null,
          h("summary", null, `${count(tests.length, "test")}: ${EVIDENCE[evidence ?? ""] ?? "not run"}`),
          tests.map(test),
        )
      : verdict === "failing" && h("small", null, "No test is named for it."),
  );
}

/** @param {Detail} detail */
function contract(detail) {
  const files = Object.entries(detail.contract);
  if (!files.length)
    return empty("It has no contract", h("p", null, "So any modules that depend on it wait for its code."));
  return files.map(([file, text]) => h("div.file", null, h("h3", null, file), h("pre", null, text)));
}
