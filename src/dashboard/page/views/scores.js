// A sprint contract's scores, against their thresholds.

import { h } from "../dom.js";
import { meter, moduleLink } from "../parts.js";
import { stateIcon, tone } from "../states.js";

/** @param {Score[]} all */
export function scores(all) {
  return h("ul.scores", null, all.map(({ dimension, score, threshold, must_pass, by_command, reason, step }) => {
    const isMet = score !== null && score >= threshold;
    const state = isMet ? "passed" : must_pass || score === null ? "refused" : "needs_confirmation";
    return h("li", { class: tone(state) },
      h("div.line", null, stateIcon(state), h("strong", null, dimension), must_pass && h("span.tag.tone-grey", null, "must pass"), by_command && h("span.tag.tone-grey", null, "measured")),
      meter(score ?? 0, state, h("i", { style: { left: `${threshold * 100}%` } })),
      h("div.figure", null, h("b", null, score ?? "no score"), h("span.quiet", null, ` ${isMet ? "meets" : "needs"} ${threshold}`)),
      h("p.quiet", null, reason, step && !isMet && [" ", moduleLink({ id: step })]),
    );
  }));
}
