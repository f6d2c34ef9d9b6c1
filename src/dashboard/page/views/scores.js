// A sprint contract's scores, against their thresholds.

import { h } from "../dom.js";
import { number } from "../format.js";
import { meter, moduleLink } from "../parts.js";
import { pill, stateIcon, tone } from "../states.js";

/** @param {number | null} score */
export const figure = (score) => (score === null ? "no score" : number(score));

/** @param {Score} score */
function verdict({ score, threshold, must_pass }) {
  if (score !== null && score >= threshold) return "passed";
  return must_pass || score === null ? "refused" : "below";
}

/** Of a whole run. @param {Score[]} all */
export function sprintContract(all) {
  const verdicts = all.map(verdict);
  const met = `${verdicts.filter((state) => state === "passed").length} of ${all.length} thresholds met`;
  const isRefused = verdicts.includes("refused");
  return h(
    "section.card",
    null,
    h(
      "details",
      { open: isRefused },
      h(
        "summary",
        null,
        h("strong", null, "Sprint contract"),
        pill(isRefused ? "refused" : "passed"),
        h("span.quiet", null, met),
      ),
      scores(all),
    ),
  );
}

/** @param {Score[]} all */
export function scores(all) {
  return h(
    "ul.scores",
    null,
    all.map((entry) => {
      const { dimension, score, threshold, must_pass, by_command, reason, step } = entry;
      const state = verdict(entry);
      const isMet = state === "passed";
      return h(
        "li",
        { class: tone(state) },
        h(
          "div.line",
          null,
          stateIcon(state),
          h("strong", null, dimension),
          must_pass && h("span.tag", null, "must pass"),
          by_command && h("span.tag", null, "measured"),
        ),
        meter(score ?? 0, state, h("i", { style: { left: `${threshold * 100}%` } })),
        h(
          "div.figure",
          null,
          h("b", null, figure(score)),
          h("span.quiet", null, ` ${isMet ? "meets" : "needs"} ${threshold}`),
        ),
        h("p.quiet", null, reason, step && !isMet && [" ", moduleLink({ id: step })]),
      );
    }),
  );
}
