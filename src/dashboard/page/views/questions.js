// What the PRD leaves open, with the assumption that the plan rests on.

import { act, button, form, outcome } from "../acting.js";
import { h } from "../dom.js";
import { keep, textBox, typed } from "../drafts.js";
import { card } from "../parts.js";

/** @param {Run} run @param {Question[]} all @param {boolean} isWorking */
export function questions(run, all, isWorking) {
  const note = isWorking
    ? "They can be answered when the work has ended."
    : "Without an answer, the assumption stands.";
  return (
    all.length > 0 &&
    card(
      ["Questions", h("small", null, note)],
      h(
        "ul.rows",
        null,
        all.map((asked) => question(run, asked, isWorking)),
      ),
    )
  );
}

/** @param {Run} run @param {Question} asked @param {boolean} disabled */
function question(run, { id, question, assumption, answer }, disabled) {
  // A revision may give its id to another question.
  const [key, route] = [`${run.id}/question/${question}`, `questions/${id}`];
  const send = async (/** @type {string} */ text) => (await act(run, route, { text })) && keep(key, "");
  const isAccepted = answer === assumption;
  return h(
    "li",
    { key: id },
    h("p", null, h("span.id", null, id), " ", h("strong", null, question)),
    h("p.verbatim", null, h("span.quiet", null, isAccepted ? "Assumed, and accepted: " : "Assumed: "), assumption),
    answer !== null && !isAccepted && h("p.verbatim", null, h("span.quiet", null, "Your answer: "), answer),
    form(
      "form.fields",
      () => send(typed(key)),
      textBox("input", key, {
        type: "text",
        required: true,
        autocomplete: "off",
        placeholder: "Another answer",
        "aria-label": `Your answer to ${id}`,
      }),
      button("Answer", { disabled, label: `Answer ${id}` }),
      button("Accept the assumption", {
        deed: () => send(""),
        disabled: disabled || isAccepted,
        label: `Accept the assumption of ${id}`,
      }),
    ),
    outcome(run, route),
  );
}
