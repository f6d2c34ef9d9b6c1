// What each agent and gate is doing now, and all that they have said.

import { h } from "../dom.js";
import { number, sum, words } from "../format.js";
import { card, empty, loaded } from "../parts.js";
import { hrefWith } from "../place.js";
import { redraw, use } from "../store.js";
import { worded } from "../wording.js";

const ROLES = ["planner", "executor", "auditor", "splitter"];
const TAILS = [200, 1000, 5000];
const MOST_ROWS = 5;
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

/** What the reader has chosen, for one run. */
const fresh = (run = "") => ({ run, module: "", role: "", tail: TAILS[0], full: false });
let chosen = fresh();

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  Object.assign(chosen, change);
  redraw();
}

/** @param {Speaker} speaker */
function who({ module, agent }) {
  return [module, agent].filter(Boolean).join(" ") || "autoknit";
}

/** Its height does not follow the rows, which come and go too often for what is below. @param {Run} run @param {Work} work */
export function activity(run, { working, now }) {
  const row = (/** @type {Activity} */ present) => {
    const onclick = () => choose({ ...fresh(run.id), module: present.module ?? "", role: present.role ?? "" });
    return h(
      "li",
      null,
      h("a.name", { href: hrefWith({ tab: "log" }), onclick, title: "Show its log" }, who(present)),
      h("span.name", { title: present.text }, present.text),
    );
  };
  const rows = Math.min(MOST_ROWS, Math.max(2, sum(Object.values(run.modules)) - (run.modules.done ?? 0)));
  return (
    working &&
    card(
      ["At work now", h("span.tag", null, now.length)],
      h(
        "ul.activity",
        { style: { "--rows": rows }, tabindex: 0, "aria-label": "At work now" },
        now.length ? now.map(row) : h("li.quiet", null, "No agent at this moment."),
      ),
    )
  );
}

/** @param {Run} run @param {Tree} tree */
export function log(run, tree) {
  if (chosen.run !== run.id) chosen = fresh(run.id);
  const { module, role, tail, full } = chosen;
  const given = Object.entries({ module, role, tail, full }).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const modules = new Map(tree.modules.map(({ id, name }) => [id, id === name ? id : `${id} ${name}`]));
  // The planner works on a module before the plan has it.
  if (module && !modules.has(module)) modules.set(module, module);
  return h(
    "section.card",
    { "aria-label": "Log" },
    h(
      "div.fields.filters",
      null,
      select("module", worded("All modules"), [...modules]),
      select(
        "role",
        "All roles",
        ROLES.map((role) => [role, worded(words(role))]),
      ),
      h(
        "label.line",
        null,
        h("input", { type: "checkbox", checked: full, onchange: () => choose({ full: !full }) }),
        "Whole texts",
      ),
    ),
    loaded(use(run, `logs?${query}`, [run.live || run.seq], { isChanging: (logs) => logs?.is_live }), entries),
  );
}

/** @param {"module" | "role"} name @param {string} any @param {string[][]} options */
function select(name, any, options) {
  const all = [["", any], ...options];
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) =>
    choose({ [name]: all[target.selectedIndex][0] });
  return h(
    "select",
    { "aria-label": worded(words(name)), onchange },
    all.map(([value, title]) => h("option", { key: value, selected: value === chosen[name] }, title)),
  );
}

/** @param {Logs} logs */
function entries({ entries, left_out }) {
  if (!entries.length) return empty("Nothing in the log", h("p", null, "Each prompt, reply and check appears here."));
  const more = entries.length === chosen.tail && TAILS.find((tail) => tail > chosen.tail);
  return h(
    "div.log",
    { tabindex: 0 },
    h(
      "ol",
      null,
      left_out > 0 &&
        h(
          "li.line.quiet",
          null,
          `${number(left_out)} earlier, left out.`,
          more
            ? h("button", { onclick: () => choose({ tail: more }) }, `Show the last ${number(more)}`)
            : h("span", null, h("code", null, "autoknit logs"), " has them all."),
        ),
      entries.map((entry, index) =>
        h(
          "li",
          { key: left_out + index, class: entry.kind },
          h(
            "div.said",
            null,
            h("time", null, clock.format(entry.ts)),
            h("b", null, who(entry)),
            h("span.tag", null, entry.kind),
            h("span", null, entry.title),
          ),
          entry.text && h("pre", null, entry.text),
        ),
      ),
    ),
  );
}
