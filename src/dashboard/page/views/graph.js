// The modules as a graph, coloured by stage.

import { h } from "../dom.js";
import { briefTokens, count, dollars, duration, number } from "../format.js";
import { layout } from "../layout.js";
import { here, hrefWith } from "../place.js";
import { label, stateIcon, stateOfModule, tally, tone } from "../states.js";
import { redraw } from "../store.js";
import { worded } from "../wording.js";

const MOST_ROOMY_MODULES = 24;
/** Of a name beside its id, in a large graph. */
const MOST_NAME_LETTERS = 16;
const MARGIN = 24;
/** Unless asked to, the graph scrolls rather than shrink past what can be read. */
const LEAST_USUAL_ZOOM = 0.8;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** What the reader has chosen, for one run. */
const fresh = (run = "") => ({ run, search: "", state: "", zoom: 0, pointed: "", focused: "", match: "" });
let chosen = fresh();
/** @type {{ shape: string, plan: import("../layout.js").Layout } | undefined} */
let placed;
let room = 1000;
const resizes = new ResizeObserver(([{ contentRect }]) => ((room = contentRect.width || room), redraw()));

/** @param {Partial<typeof chosen>} change */
function choose(change) {
  Object.assign(chosen, change);
  redraw();
}

/** @param {Run} run @param {Tree} tree */
export function graph(run, tree) {
  const { critical_path } = tree;
  const modules = tree.modules.map((module) => ({ ...module, status: stateOfModule(run, module) }));
  if (chosen.run !== run.id) chosen = fresh(run.id);
  if (!modules.some(({ status }) => status === chosen.state)) chosen.state = "";
  const isCompact = modules.length > MOST_ROOMY_MODULES;
  const size = isCompact ? compactSize(modules) : roomySize(modules);
  const shape = JSON.stringify([size, modules.map(({ id, dependencies, children }) => [id, dependencies, children])]);
  if (placed?.shape !== shape) placed = { shape, plan: layout(modules, size) };
  const { plan } = placed;
  const fit = Math.min(1, (room - 2) / (plan.width + 2 * MARGIN));
  const zoom = chosen.zoom || Math.max(LEAST_USUAL_ZOOM, fit);

  const { module: selected } = here();
  const byId = new Map(modules.map((module) => [module.id, module]));
  const critical = new Map(critical_path.modules.map((id, step) => [id, step]));
  const tabStop = [chosen.focused, selected].find((id) => byId.has(id ?? "")) ?? modules[0].id;
  const edges = plan.edges.map(({ from, to, path }) => {
    const isCritical = critical.get(to) === (critical.get(from) ?? NaN) + 1;
    const isLit = [from, to].includes(chosen.pointed || selected || "");
    const kinds = [isCritical && "critical", isLit && "lit", byId.get(from)?.parent === to && "part"];
    return {
      rank: Number(isCritical) + 2 * Number(isLit),
      view: h("path", { key: `${from} ${to}`, d: path, class: kinds.filter(Boolean).join(" ") }),
    };
  });
  const nodes = modules.map((module) => {
    const { x, y } = plan.nodes.get(module.id) ?? { x: 0, y: 0 };
    const kinds = [
      tone(module.status),
      critical.has(module.id) && "critical",
      module.parent && "part",
      !matches(module) && "dimmed",
    ];
    return h(
      "a.node",
      {
        key: module.id,
        href: hrefWith({ module: module.id }),
        class: kinds.filter(Boolean).join(" "),
        style: { left: `${x}px`, top: `${y}px`, width: `${size.width}px`, height: `${size.height}px` },
        tabindex: module.id === tabStop ? 0 : -1,
        title: describe(module, critical.has(module.id)),
        "aria-current": module.id === selected && "true",
        "data-module": module.id,
        "data-status": module.status,
        onfocus: () => choose({ focused: module.id }),
        onpointerenter: () => choose({ pointed: module.id }),
        onpointerleave: () => choose({ pointed: "" }),
        onkeydown: (/** @type {KeyboardEvent} */ event) => moveFocus(event, plan, { x, y }),
      },
      isCompact ? oneLine(module) : roomy(module),
    );
  });

  const onkeydown = (/** @type {KeyboardEvent} */ { key, ctrlKey, metaKey, altKey }) => {
    if (key.toLowerCase() === "n" && !(ctrlKey || metaKey || altKey)) goToMatch(modules, key === "n" ? 1 : -1);
  };
  const created = (/** @type {Element} */ element) => (resizes.disconnect(), resizes.observe(element));
  return h(
    "section.card.graph",
    { "aria-label": worded("Module graph") },
    toolbar(run, modules, zoom, fit),
    h(
      "div.canvas",
      { created, tabindex: -1, onkeydown },
      h(
        "div.drawing",
        {
          class: isCompact && "compact",
          style: { width: `${plan.width}px`, height: `${plan.height}px`, "--margin": `${MARGIN}px`, zoom },
        },
        h(
          "svg.edges",
          { width: plan.width, height: plan.height, "aria-hidden": "true" },
          edges.sort((a, b) => a.rank - b.rank).map((edge) => edge.view),
        ),
        nodes,
      ),
    ),
    h(
      "footer.legend",
      null,
      h(
        "span",
        null,
        h("i.stroke.critical"),
        `Critical path, by ${critical_path.by === "time" ? "time taken" : "estimated size"}`,
      ),
      modules.some((module) => module.parent) && h("span", null, h("i.stroke.part"), worded("Part of a split module")),
      h(
        "span.keys",
        null,
        h("kbd", null, "←↑↓→"),
        " move ",
        h("kbd", null, "Enter"),
        " open ",
        h("kbd", null, "Esc"),
        " close ",
        h("kbd", null, "/"),
        " find ",
        h("kbd", null, "n"),
        " next",
      ),
    ),
  );
}

/** Both sizes have room for a whole id, which alone is sure to differ. @param {Module[]} modules */
function roomySize(modules) {
  const widths = modules.map(({ id, name }) => (id === name ? 24 + 8 * id.length : 110 + 7 * id.length));
  return { width: Math.max(188, ...widths), height: 66, gapX: 48, gapY: 16, rows: 8 };
}

/** A line for each module. @param {Module[]} modules */
function compactSize(modules) {
  const letters = modules.map(
    ({ id, name }) => id.length + (id === name ? 0 : 1 + Math.min(name.length, MOST_NAME_LETTERS)),
  );
  return { width: Math.max(84, 38 + 7 * Math.max(...letters)), height: 26, gapX: 40, gapY: 6, rows: 20 };
}

/** @param {Module} module */
function oneLine({ id, name, status }) {
  return h("span.line", null, stateIcon(status), h("span.id", null, id), id !== name && h("span.name", null, name));
}

/** @param {Module} module */
function matches({ id, name, specialist, status }) {
  return (
    (!chosen.state || status === chosen.state) &&
    `${id} ${name} ${specialist ?? ""}`.toLowerCase().includes(chosen.search.trim().toLowerCase())
  );
}

/** The ids of those that match: a whole id or name first, then the start of one. @param {Module[]} modules */
function found(modules) {
  const wanted = chosen.search.trim().toLowerCase();
  const rank = (/** @type {Module} */ module) => {
    const [id, name] = [module.id.toLowerCase(), module.name.toLowerCase()];
    return [id === wanted, name === wanted, id.startsWith(wanted) || name.startsWith(wanted), true].indexOf(true);
  };
  return modules
    .filter(matches)
    .sort((a, b) => rank(a) - rank(b))
    .map(({ id }) => id);
}

/** The next or the previous, going round. @param {Module[]} modules @param {1 | -1} step */
function goToMatch(modules, step) {
  const all = found(modules);
  const place = all.indexOf(chosen.match);
  const match = all.at(place < 0 ? Math.min(0, step) : (place + step) % all.length);
  if (!match) return;
  choose({ match });
  focusNode(match);
}

/** @param {Module} module @param {boolean} isCritical */
function describe({ id, name, status, parent, dependencies }, isCritical) {
  const remarks = [
    label(status),
    parent && `part of ${parent}`,
    isCritical && "on the critical path",
    dependencies.length && `needs ${dependencies.join(", ")}`,
  ];
  return `${id === name ? id : `${id} ${name}`}: ${remarks.filter(Boolean).join("; ")}`;
}

/** @param {Module} module */
function roomy(module) {
  const hasBegun = module.token_used !== 0 || module.duration_ms > 0;
  // A node has no room for both the word and the cost.
  const unitOrCost = module.cost_usd === null ? "tokens" : `· ${dollars(module.cost_usd)}`;
  const spent = `${briefTokens(module)} ${unitOrCost} · ${duration(module.duration_ms)}`;
  return [
    h("span.line", null, h("span.name", null, module.name), module.name !== module.id && h("span.id", null, module.id)),
    h(
      "span.line.state",
      null,
      stateIcon(module.status),
      label(module.status),
      module.refusals > 0 && h("span.quiet", null, count(module.refusals, "refusal")),
    ),
    h(
      "span.line.quiet",
      null,
      module.children.length
        ? count(module.children.length, "part")
        : hasBegun
          ? spent
          : module.estimate_lines > 0 && `about ${number(module.estimate_lines)} lines`,
    ),
  ];
}

/** @param {Run} run @param {Module[]} modules @param {number} zoom @param {number} fit */
function toolbar(run, modules, zoom, fit) {
  const chip = (/** @type {[string, number]} */ [state, amount]) =>
    h(
      "button.chip",
      {
        key: state,
        class: tone(state),
        "aria-pressed": String(chosen.state === state),
        onclick: () => choose({ state: chosen.state === state ? "" : state }),
      },
      stateIcon(state),
      label(state),
      h("b", null, amount),
    );
  const zoomBy = (/** @type {number} */ factor) => () => choose({ zoom: Math.min(2, Math.max(0.2, zoom * factor)) });
  const all = found(modules);
  const place = all.indexOf(chosen.match) + 1;
  const onkeydown = (/** @type {KeyboardEvent & { target: HTMLInputElement }} */ event) => {
    if (event.key !== "Enter" && event.key !== "/") return;
    event.preventDefault();
    if (event.key === "/") event.target.select();
    else goToMatch(modules, event.shiftKey ? -1 : 1);
  };
  return h(
    "div.toolbar",
    null,
    h("div.chips", null, tally(run).map(chip)),
    h("span.quiet", { role: "status" }, chosen.search && `${place ? `${place} of ` : ""}${all.length} found`),
    chosen.search && all.length > 1 && h("button", { onclick: () => goToMatch(modules, 1) }, "Next"),
    h("input", {
      type: "search",
      placeholder: worded("Find a module"),
      "aria-label": worded("Find a module"),
      value: chosen.search,
      oninput: (/** @type {{ target: HTMLInputElement }} */ { target }) => choose({ search: target.value, match: "" }),
      // What is typed next starts a new search.
      onfocus: (/** @type {{ target: HTMLInputElement }} */ { target }) => target.select(),
      onkeydown,
    }),
    h(
      "div.group",
      null,
      h("button", { onclick: zoomBy(0.8), "aria-label": "Zoom out" }, "−"),
      h("button", { onclick: () => choose({ zoom: fit }) }, "Fit"),
      h("button", { onclick: zoomBy(1.25), "aria-label": "Zoom in" }, "+"),
    ),
  );
}

/** @param {string} id */
export function focusNode(id) {
  /** @type {HTMLElement | null} */ (document.querySelector(`[data-module="${CSS.escape(id)}"]`))?.focus();
}

/** To the nearest module that way. @param {KeyboardEvent} event @param {import("../layout.js").Layout} plan @param {{ x: number, y: number }} from */
function moveFocus(event, plan, from) {
  if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [right, down] = ARROWS[event.key];
  const ways = [...plan.nodes].map(([id, { x, y }]) => ({ id, x: x - from.x, y: y - from.y }));
  const ahead = ways.filter(({ x, y }) => (right ? x * right > 0 : x === 0 && y * down > 0));
  const [nearest] = ahead.sort((a, b) => Math.abs(a.x) - Math.abs(b.x) || Math.abs(a.y) - Math.abs(b.y));
  if (nearest) focusNode(nearest.id);
}
