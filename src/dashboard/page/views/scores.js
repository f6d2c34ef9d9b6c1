// A sprint contract's scores, against their thresholds.

import { h } from "../dom.js";
import { number } from "../format.js";
import { meter, moduleLink } from "../parts.js";
import { pill, stateIcon, tone } from "../states.js";

/** @param {number | null} score */
const figure = (score) => (score === null ? "no score" : number(score));

/** One line, for a history. @param {Score} score */
export function inBrief(score) {
  const against = how(score) === "not applicable" ? "" : `${figure(score.score)} against ${score.threshold}, `;
  return `${score.dimension}: ${against}${how(score)}`;
}

/** Events from before `how` have only `by_command`. @param {Score} score */
const how = (score) => score.how?.replace("_", " ") ?? (score.by_command ? "run" : "judged");

/** @param {Score} score */
function verdict({ how, score, threshold, must_pass }) {
  if (how === "not_applicable") return "not_applicable";
  if (score !== null && score >= threshold) return "passed";
  return must_pass || score === null ? "refused" : "below";
}

/** Of a whole run. @param {Score[]} all */
export function sprintContract(all) {
  const verdicts = all.map(verdict);
  const [passed, unchecked] = ["passed", "not_applicable"].map((one) => verdicts.filter((it) => it === one).length);
  const met = `${passed} of ${all.length - unchecked} thresholds met${unchecked ? `, ${unchecked} not applicable` : ""}`;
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
      const { dimension, score, threshold, must_pass, failed_before, reason, step } = entry;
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
          h("span.tag", null, how(entry)),
          failed_before && h("span.tag", null, "failed before"),
        ),
        meter(score ?? 0, state, h("i", { style: { left: `${threshold * 100}%` } })),
        state === "not_applicable"
          ? h("div.figure.quiet", null, "not checked")
          : h(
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
