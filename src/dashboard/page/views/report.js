// The closing report.

import { h } from "../dom.js";
import { empty, loaded, markdown, notice } from "../parts.js";
import { use } from "../store.js";

/** @param {Run} run */
export function report(run) {
  // During a run it is rewritten only at the end.
  return loaded(use(run, "report", [run.live || run.seq, run.status]), (/** @type {MergeReport} */ { notes }) => {
    if (!notes)
      return empty(
        "No report yet",
        h(
          "p",
          null,
          "It is written when the work is merged, and lists the tests that pass, any conflicts and the wiring.",
        ),
      );
    return [
      run.status === "running" && notice("paused", "This is an earlier run's report."),
      h("section.card", { "aria-label": "Report" }, h("div.inset", null, markdown(notes))),
    ];
  });
}
