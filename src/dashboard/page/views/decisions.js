// What waits for a person: stuck modules, and manual items.

import { reply } from "../api.js";
import { h } from "../dom.js";
import { moduleLink, moduleLinks, withCode } from "../parts.js";
import { hrefWith } from "../place.js";
import { pill, stateIcon, tone } from "../states.js";
import { redraw } from "../store.js";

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

/** Answers being written or sent. @type {Map<string, { choice?: string, text?: string, sent?: string, seq?: number, error?: string }>} */
const drafts = new Map();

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
          h(
            "ul.manual",
            null,
            tree.checklist.map((item) => manual(run, /** @type {Module} */ (byId.get(item.module_id)), item)),
          ),
        ),
    )
  );
}

/** @param {Run} run @param {Module} module @param {Decision} decision @param {boolean} isFirst */
function stuck(run, module, { cause, reason, status }, isFirst) {
  const isBeingAnswered = Boolean(draftOf(`${run.id}/${module.id}`, module).choice);
  return h(
    "details",
    { key: module.id, open: isFirst || isBeingAnswered },
    h(
      "summary",
      null,
      pill(status),
      h("strong", null, module.name),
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
          CAUSES[cause],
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
    null,
    h("summary", null, "Send it back for more work"),
    answerForm(run, module, [CHOICES[1], CHOICES[3]]),
  );
}

/** @param {Run} run @param {Module} module @param {string[][]} choices */
function answerForm(run, module, choices) {
  const key = `${run.id}/${module.id}`;
  const draft = draftOf(key, module);
  const takesText = draft.choice === "B" || draft.choice === "D";
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send(run, module, key, {
      command: draft.choice ?? "",
      module_id: module.id,
      instruction: (takesText && drafts.get(key)?.text) || "",
    });
  };
  const option = (/** @type {string[]} */ [letter, title, meaning]) =>
    h(
      "label.choice",
      { key: letter },
      h("input", {
        type: "radio",
        name: "choice",
        required: true,
        checked: draft.choice === letter,
        onchange: () => note(key, { choice: letter }),
      }),
      h("span", null, h("strong", null, h("kbd", null, letter), " ", title), h("small", null, meaning)),
    );
  return h(
    "form.answer",
    { key, onsubmit },
    h("div.choices", { role: "radiogroup", "aria-label": `Answer for ${module.id}` }, choices.map(option)),
    takesText &&
      h(
        "label.instruction",
        null,
        draft.choice === "D" ? "Instruction" : "Instruction (optional)",
        h("textarea", {
          rows: 2,
          maxlength: 10_000,
          required: draft.choice === "D",
          placeholder: "The executor and the auditor are both told this.",
          created: (/** @type {HTMLTextAreaElement} */ area) => (area.value = draft.text ?? ""),
          oninput: (/** @type {{ target: HTMLTextAreaElement }} */ { target }) => note(key, { text: target.value }),
        }),
      ),
    h("div.line", null, h("button.primary", { disabled: Boolean(draft.sent) }, "Send answer"), outcome(key)),
  );
}

/** @param {Run} run @param {Module} module @param {ChecklistItem} item */
function manual(run, module, { module_id, item, text, ticked, lapsed }) {
  const key = `${run.id}/${module_id}/${item}`;
  const { sent } = draftOf(key, module);
  const onclick = (/** @type {MouseEvent} */ { detail }) => {
    // The second click of a double one would take the first back.
    if (detail <= 1) send(run, module, key, { command: ticked ? "untick" : "tick", module_id, item });
  };
  return h(
    "li",
    { key: `${module_id}/${item}` },
    h(
      "span",
      null,
      h("span.mark", { class: tone(ticked ? "ticked" : "manual") }, stateIcon(ticked ? "ticked" : "manual")),
      [moduleLink({ id: module_id }), " ", h("span.id", null, item), " ", text, " "],
      lapsed && [h("span.tag", null, "rewritten since it was ticked"), " "],
      outcome(key),
    ),
    h(
      "button",
      {
        onclick,
        "aria-disabled": sent && "true",
        "aria-label": `${ticked ? "Untick" : "Tick"} ${module_id} ${item}`,
      },
      ticked ? "Untick" : "It is met",
    ),
  );
}

/** Once an answer has moved the module on, the next question starts clean. @param {string} key @param {Module} module */
function draftOf(key, { seq }) {
  if (drafts.get(key)?.sent && drafts.get(key)?.seq !== seq) drafts.delete(key);
  return drafts.get(key) ?? {};
}

/** @param {string} key */
function outcome(key) {
  const { sent, error } = drafts.get(key) ?? {};
  return h("span", { role: "status", class: error ? "error" : "quiet" }, withCode(error ?? sent));
}

/** @param {string} key @param {object} change */
function note(key, change) {
  drafts.set(key, { ...drafts.get(key), ...change });
  redraw();
}

/** @param {Run} run @param {Module} module @param {string} key @param {Record<string, string>} answer */
function send(run, { seq }, key, answer) {
  if (drafts.get(key)?.sent) return;
  note(key, { sent: "Sending…", seq, error: undefined });
  reply(run, answer).then(
    ({ detail }) => note(key, { sent: detail, seq }),
    ({ message }) => note(key, { sent: undefined, error: message }),
  );
}
