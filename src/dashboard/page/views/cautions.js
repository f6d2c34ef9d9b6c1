// What a run's state alone would hide: a failing model service, and an edit that is not built.

import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { moduleLinks, notice } from "../parts.js";
import { worded } from "../wording.js";

const MOST_NAMED = 8;

/** A broken plan is the run's `error`, and a planned change has a card of its own. @param {Run} run @param {Work} [work] */
export function cautions({ held_up, edit, live }, work) {
  return [
    held_up.length > 0 && outage(held_up),
    edit &&
      edit.kind !== "broken" &&
      !work?.change &&
      h(
        "div.edit",
        { role: "status" },
        notice(
          "paused",
          h("p", null, edit.message, " ", live ? "This run follows" : "What is shown follows", " the earlier text."),
        ),
      ),
  ];
}

/** @param {HeldUp[]} held */
function outage(held) {
  const modules = [...new Set(held.flatMap(({ module }) => module ?? []))];
  const [failed] = held.filter(({ reason }) => reason !== null).sort((a, b) => (a.until ?? 0) - (b.until ?? 0));
  const seconds = (/** @type {number} */ ms) => duration(1000 * Math.max(0, Math.ceil(ms / 1000)));
  const silence = Date.now() - Math.min(...held.map(({ since }) => since));
  return h(
    "div.outage",
    null,
    notice(
      "held_up",
      // The clock is outside it, so that a screen reader is not told every second.
      h("strong", { role: "status" }, failed ? "The model service is failing" : "The model service is silent"),
      failed?.reason && h("p.verbatim", null, failed.reason),
      h(
        "p",
        null,
        failed
          ? `The next try is in ${seconds((failed.until ?? 0) - Date.now())}.`
          : `It has sent nothing for ${seconds(silence)}.`,
        " The run waits for it, and no work is lost. ",
        modules.length > 0 && [
          "Held up: ",
          modules.length > MOST_NAMED ? count(modules.length, worded("module")) : moduleLinks(modules),
        ],
      ),
    ),
  );
}
