// The closing report.

import { h } from "../dom.js";
import { empty, loaded, markdown, notice } from "../parts.js";
import { use } from "../store.js";

/** @param {Run} run */
export function report(run) {
  // Most events of a live run change nothing in it.
  const resource = use(run, "report", [run.live || run.seq, run.status, run.modules, run.open_manual_items, run.edit]);
  return loaded(resource, (/** @type {MergeReport} */ { notes, out_of_date }) => {
    if (!notes)
      return empty(
        "No report yet",
        h(
          "p",
          null,
          run.harness
            ? "It is written when the run ends."
            : "It is written when the work is merged, and lists the tests that pass, any conflicts and the wiring.",
        ),
      );
    return [
      out_of_date && notice("paused", h("strong", null, "This report is out of date."), " ", out_of_date),
      h("section.card", { "aria-label": "Report" }, h("div.inset", null, markdown(notes))),
    ];
  });
}
