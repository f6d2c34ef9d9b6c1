// Every run on this machine.

import { h } from "../dom.js";
import { ago, briefTokens, cost, count, sum } from "../format.js";
import { command, empty, progress } from "../parts.js";
import { href } from "../place.js";
import { pill, stateOf } from "../states.js";

/** How many things wait for a person. @param {Run} run */
export function waiting(run) {
  return run.needs_human_modules.length + run.open_manual_items + Number(stateOf(run) === "needs_confirmation");
}

/** @param {Run} run */
export function teamTag({ harness }) {
  return harness && h("span.tag", null, harness.team ? `team ${harness.team}` : "team");
}

/** @param {Run[]} runs */
export function runList(runs) {
  if (!runs.length) {
    return empty(
      "No runs yet",
      h("p", null, "A run appears here as soon as it is planned. Try the example, which needs no key:"),
      command("autoknit demo"),
      h("p", null, "Or plan your own:"),
      command("autoknit new PRD.md"),
    );
  }
  const sorted = [...runs].sort(
    (a, b) =>
      Number(b.live) - Number(a.live) ||
      (a.live ? (b.started_at ?? 0) - (a.started_at ?? 0) : (b.updated_at ?? 0) - (a.updated_at ?? 0)),
  );
  return [
    h("div.title", null, h("h1", null, "Runs"), h("span.quiet", null, `${count(runs.length, "run")} on this machine`)),
    h("ul.runs", null, sorted.map(row)),
  ];
}

/** @param {Run} run */
function row(run) {
  const total = sum(Object.values(run.modules));
  return h(
    "li",
    { key: run.id },
    h(
      "a",
      { href: href({ run: run.id }) },
      h(
        "div.what",
        null,
        h(
          "div.line",
          null,
          h("strong", null, run.task),
          teamTag(run),
          waiting(run) > 0 && h("span.tag.tone-red", null, `${waiting(run)} for you`),
        ),
        h("div.path", null, run.task_dir),
      ),
      h("div", null, pill(stateOf(run), run)),
      h("div", null, progress(run), h("small", null, total ? `${run.modules.done ?? 0} of ${total} done` : "no plan")),
      h("div.right", null, `${briefTokens(run)} tokens`, h("small", null, `${cost(run)} · ${ago(run.updated_at)}`)),
    ),
  );
}
