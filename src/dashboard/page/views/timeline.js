// Where the time went: a row for each module, and a bar for each job.

import { h } from "../dom.js";
import { duration, percent, sum, words } from "../format.js";
import { empty, loaded } from "../parts.js";
import { here, hrefWith } from "../place.js";
import { stateIcon, stateOfModule, tone } from "../states.js";
import { elapsed, redraw, use } from "../store.js";
import { worded } from "../wording.js";

/** The state whose colour each role has. @type {Record<string, string>} */
const ROLES = {
  planner: "waiting",
  splitter: "splitting",
  executor: "drafting",
  checks: "checking",
  auditor: "auditing",
  merge: "done",
};
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400];
const TICKS = 6;
const MOST_ZOOM = 16;
/** Bars closer than this share of the width cannot be told apart. */
const GRAIN = 1 / 1000;

let zoom = 1;

/** @param {Run} run @param {Tree} tree */
export function timeline(run, tree) {
  /** @type {Resource<Spans>} */
  const resource = use(run, "spans");
  return loaded(resource, ({ spans }) => {
    if (!spans.length)
      return empty(
        "No work yet",
        h("p", null, "Each job appears here as it starts, on a clock that stands still between runs."),
      );
    const total = Math.max(1, elapsed(run, resource));
    const length = (/** @type {Span} */ span) => (span.end_ms ?? total) - span.start_ms;
    const byModule = Map.groupBy(spans, (span) => span.module);
    const byParent = Map.groupBy(tree.modules, (module) => module.parent);
    const step =
      1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 >= total / TICKS / zoom) ?? total / TICKS / 1000);
    const ticks = Array.from({ length: Math.ceil(total / step) }, (_, index) => index * step);
    const longestId = Math.max(...tree.modules.map(({ id }) => id.length));
    const at = (/** @type {number} */ ms) => `${(100 * ms) / total}%`;

    /** @param {Span[]} own */
    const track = (own) => {
      const bar = (/** @type {Span} */ span) =>
        h("span.span", {
          class: `${tone(ROLES[span.role])} ${span.outcome}`,
          style: { left: at(span.start_ms), width: at(length(span)) },
          title: `${worded(words(span.role))}: ${duration(length(span))}${span.outcome === "ok" ? "" : `, ${span.outcome}`}`,
        });
      const summary = timeByRole(own, length)
        .map(([role, ms]) => `${worded(role)} ${duration(ms)}`)
        .join(", ");
      return [
        h(
          "span.track",
          { role: "img", "aria-label": summary || "no work yet" },
          distinct(own, (total * GRAIN) / zoom).map(bar),
        ),
        h("span.total", null, own.length > 0 && duration(sum(own.map(length)))),
      ];
    };
    /** @param {Module} module @param {number} depth @returns {Content[]} */
    const rows = (module, depth) => [
      h(
        "a.row",
        {
          key: module.id,
          href: hrefWith({ module: module.id }),
          "data-module": module.id,
          "aria-current": here().module === module.id && "true",
          class: tree.critical_path.modules.includes(module.id) && "critical",
        },
        h(
          "span.who",
          { class: tone(stateOfModule(run, module)), style: { "--depth": depth } },
          stateIcon(stateOfModule(run, module)),
          module.id !== module.name && h("span.id", null, module.id),
          h("span.name", null, module.name),
        ),
        track(byModule.get(module.id) ?? []),
      ),
      ...(byParent.get(module.id) ?? []).flatMap((part) => rows(part, depth + 1)),
    ];
    const zoomTo = (/** @type {number} */ wanted) => ({
      disabled: wanted < 1 || wanted > MOST_ZOOM,
      onclick: () => ((zoom = wanted), redraw()),
    });

    return h(
      "section.card.timeline",
      { "aria-label": "Timeline" },
      h(
        "div.toolbar",
        null,
        shares(timeByRole(spans, length)),
        h(
          "div.group",
          null,
          h("button", { ...zoomTo(zoom / 2), "aria-label": "Zoom out" }, "−"),
          h("button", { ...zoomTo(zoom * 2), "aria-label": "Zoom in" }, "+"),
        ),
      ),
      h(
        "div.canvas",
        { tabindex: -1 },
        h(
          "div.lanes",
          { style: { width: `${zoom * 100}%`, "--tick": at(step), "--id": longestId } },
          h(
            "div.row.axis",
            { "aria-hidden": "true" },
            h("span.who"),
            h(
              "span.track",
              null,
              ticks.map((ms) => h("span", { style: { left: at(ms) } }, duration(ms))),
            ),
            h("span.total", null, "busy"),
          ),
          byModule.has(null) &&
            h(
              "div.row",
              null,
              h("span.who", null, h("span.name", null, "The whole run")),
              track(byModule.get(null) ?? []),
            ),
          byParent.get(null)?.flatMap((module) => rows(module, 0)),
        ),
      ),
      h(
        "footer.legend",
        null,
        h("span", null, h("i.swatch.span.refused.tone-teal"), "Ended in a refusal"),
        h("span", null, h("i.swatch.span.halted.tone-blue"), "Cut short"),
        h("span", null, h("i.stroke.critical"), "On the critical path"),
        h("span", null, "A gap is a wait for upstream, a free agent or a person."),
      ),
    );
  });
}

/** Without the uneventful ones that end within `grain` of the one before. @param {Span[]} spans @param {number} grain */
function distinct(spans, grain) {
  let drawnTo = -Infinity;
  return spans.filter(({ end_ms, outcome }) => {
    if (end_ms === null || outcome !== "ok") return true;
    if (end_ms - drawnTo <= grain) return false;
    drawnTo = end_ms;
    return true;
  });
}

/** @param {Span[]} spans @param {(span: Span) => number} length @returns {[string, number][]} */
function timeByRole(spans, length) {
  const [byRole, order] = [Map.groupBy(spans, (span) => span.role), Object.keys(ROLES)];
  return [...byRole]
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([role, own]) => [role, sum(own.map(length))]);
}

/** @param {[string, number][]} times */
function shares(times) {
  const all = Math.max(1, sum(times.map(([, ms]) => ms)));
  return h(
    "div.shares",
    null,
    h(
      "div.bar",
      { "aria-hidden": "true" },
      times.map(([role, ms]) => h("span", { class: tone(ROLES[role]), style: { flex: ms } })),
    ),
    h(
      "div.chips",
      null,
      times.map(([role, ms]) =>
        h(
          "span",
          { class: tone(ROLES[role]) },
          h("i.swatch"),
          worded(words(role)),
          " ",
          h("b", null, duration(ms)),
          h("span.quiet", null, ` ${percent(ms / all)}`),
        ),
      ),
    ),
  );
}
