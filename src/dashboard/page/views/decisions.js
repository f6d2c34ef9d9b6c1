// What waits for a person: stuck modules, and manual items.

import { act, button, form, outcome, resultOf } from "../acting.js";
import { h } from "../dom.js";
import { keep, textBox, typed } from "../drafts.js";
import { moduleLink, moduleLinks } from "../parts.js";
import { hrefWith } from "../place.js";
import { pill, stateIcon, tone } from "../states.js";
import { worded } from "../wording.js";
import { withScreenshots } from "./screenshots.js";

const CHOICES = [
  ["A", "Abandon", "Leave it out, with its dependants."],
  ["B", "Change approach", "A fresh executor, on the same files."],
  ["C", "Pause", "Hold it until you answer again."],
  ["D", "Custom", "Instruct the same executor."],
];

/** @type {Record<string, string>} */
const CAUSES = {
  delivery: "The work was still refused after every retry.",
  stall: "The last rounds changed no file or no result.",
  contract: "An agent says that the plan asks for what cannot be done. Correct it, or instruct the executor.",
  upstream: "An agent says that the fault is upstream. Send the module at fault back from its pane.",
  environment: "The fault is not the module's. The next run tries again by itself.",
  budget: "It has used its own budget. Raise budget.per_module_max_tokens, and run again.",
};

/** A ticked item keeps its place, so that nothing slides under the pointer. @param {Run} run @param {Tree} tree */
export function decisions(run, tree) {
  const unticked = tree.checklist.filter((item) => !item.ticked).length;
  const total = tree.decisions.length + unticked;
  const byId = new Map(tree.modules.map((module) => [module.id, module]));
  const isFirst = (/** @type {Decision} */ decision) =>
    decision === tree.decisions.find((other) => other.status !== "paused");
  return (
    tree.decisions.length + tree.checklist.length > 0 &&
    h(
      "section.card",
      { class: total > 0 && "decisions" },
      h(
        "h2",
        null,
        total > 0 ? "Waiting for you" : "Manual items",
        h("span.tag", { class: total > 0 && "tone-red" }, total),
      ),
      tree.decisions.map((decision) =>
        stuck(run, /** @type {Module} */ (byId.get(decision.module_id)), decision, isFirst(decision)),
      ),
      tree.checklist.length > 0 &&
        h(
          "details",
          { created: (/** @type {HTMLDetailsElement} */ list) => (list.open = unticked > 0 && unticked <= 5) },
          h(
            "summary",
            null,
            h("strong", null, "Check these yourself"),
            h(
              "span.quiet",
              null,
              `${tree.checklist.length - unticked} of ${tree.checklist.length} ticked. No test can show them. They do not hold up the run.`,
            ),
          ),
          withScreenshots(
            run,
            h(
              "ul.manual",
              null,
              tree.checklist.map((item) => manual(run, item)),
            ),
          ),
        ),
    )
  );
}

/** @param {Run} run @param {Module} module @param {Decision} decision @param {boolean} isFirst */
function stuck(run, module, { cause, reason, status }, isFirst) {
  return h(
    "details",
    { key: module.id, open: isFirst || Boolean(draftOf(run, module).choice) },
    h(
      "summary",
      null,
      pill(status),
      h("strong", null, module.name),
      module.id !== module.name && h("span.id", null, module.id),
      h("span.quiet", null, "Root cause: ", h("b", null, cause)),
    ),
    h(
      "div.stuck",
      null,
      h(
        "div.why",
        null,
        h(
          "p",
          null,
          worded(CAUSES[cause] ?? ""),
          " ",
          h("a", { href: hrefWith({ module: module.id }) }, `Open ${module.id}`),
          cause === "upstream" && [", which builds on ", moduleLinks(module.dependencies)],
        ),
        h("pre.reason", { tabindex: 0 }, reason),
      ),
      answerForm(
        run,
        module,
        CHOICES.filter(([letter]) => letter !== "C" || status !== "paused"),
      ),
    ),
  );
}

/** B and D also reopen a module that is done or abandoned. @param {Run} run @param {Module} module */
export function sendBack(run, module) {
  return h(
    "details.send-back",
    { created: (/** @type {HTMLDetailsElement} */ details) => (details.open = Boolean(draftOf(run, module).choice)) },
    h("summary", null, "Send it back for more work"),
    answerForm(run, module, [CHOICES[1], CHOICES[3]]),
  );
}

/** The letter that is chosen, and the keys under which it and the instruction are kept. @param {Run} run @param {Module} module */
function draftOf(run, { id }) {
  const [choiceKey, textKey] = ["choice", "instruction"].map((name) => `${run.id}/${name}/${id}`);
  return { choice: typed(choiceKey), choiceKey, textKey };
}

/** @param {Run} run @param {Module} module @param {string[][]} choices */
function answerForm(run, module, choices) {
  const { choice, choiceKey, textKey } = draftOf(run, module);
  const takesText = (/** @type {string} */ letter) => letter === "B" || letter === "D";
  const submit = async () => {
    // What is drawn may be a frame behind.
    const command = typed(choiceKey);
    const instruction = takesText(command) ? typed(textKey) : "";
    if (!(await act(run, "reply", { command, module_id: module.id, instruction }, choiceKey))) return;
    keep(choiceKey, "");
    // Words that were not sent, as with a pause, may be wanted for the next answer.
    if (instruction) keep(textKey, "");
  };
  const option = (/** @type {string[]} */ [letter, title, meaning]) =>
    h(
      "label.choice",
      { key: letter },
      h("input", {
        type: "radio",
        name: "choice",
        required: true,
        checked: choice === letter,
        onchange: () => keep(choiceKey, letter),
      }),
      h("span", null, h("strong", null, h("kbd", null, letter), " ", title), h("small", null, worded(meaning))),
    );
  return form(
    "form.answer",
    submit,
    h("div.choices", { role: "radiogroup", "aria-label": `Answer for ${module.id}` }, choices.map(option)),
    takesText(choice) &&
      h(
        "label.instruction",
        null,
        choice === "D" ? "Instruction" : "Instruction (optional)",
        textBox("textarea", textKey, {
          rows: 2,
          required: choice === "D",
          placeholder: worded("The executor and the auditor are both told this."),
        }),
      ),
    h("div.line", null, button("Send answer", { isPrimary: true }), receipt(run, choiceKey)),
  );
}

/** @param {Run} run @param {ChecklistItem} item */
function manual(run, { module_id, item, text, ticked, lapsed }) {
  const [key, state] = [`${module_id}/${item}`, ticked ? "ticked" : "manual"];
  return h(
    "li",
    { key },
    h(
      "span",
      null,
      h("span.mark", { class: tone(state) }, stateIcon(state)),
      [moduleLink({ id: module_id }), " ", h("span.id", null, item), " ", text, " "],
      lapsed && [h("span.tag", null, "rewritten since it was ticked"), " "],
      receipt(run, key),
    ),
    button(ticked ? "Untick" : "It is met", {
      key,
      deed: () => act(run, "reply", { command: ticked ? "untick" : "tick", module_id, item }, key),
      label: `${ticked ? "Untick" : "Tick"} ${module_id} ${item}`,
    }),
  );
}

/** An answer that is recorded shows by itself. @param {Run} run @param {string} key */
function receipt(run, key) {
  return outcome(run, key, resultOf(run, key).recorded === false);
}
