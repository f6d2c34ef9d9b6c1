// Places a dependency graph in columns, upstream on the left.

const SWEEPS = 4;

/**
 * A module, or a lane that keeps one module's edges clear of a column that they only cross.
 * @typedef {{ id: string | null, column: number, y: number, height: number, before: Slot[], after: Slot[] }} Slot
 * @typedef {{ width: number, height: number, gapX: number, gapY: number, rows: number }} Measures
 * @typedef {{ id: string, dependencies: string[], children: string[] }} Vertex
 * @typedef {ReturnType<typeof layout>} Layout
 */

/** @param {Vertex[]} modules @param {Measures} size */
export function layout(modules, size) {
  /** @type {Slot[][]} */
  const columns = [];
  /** @param {string | null} id @param {number} column @returns {Slot} */
  const add = (id, column) => {
    const slot = { id, column, y: 0, height: id === null ? 0 : size.height, before: [], after: [] };
    (columns[column] ??= []).push(slot);
    return slot;
  };
  /** @param {Slot} from @param {Slot} to */
  const join = (from, to) => (from.after.push(to), to.before.push(from), to);

  /** Each module's slot, and then its lanes. @type {Map<string, Slot[]>} */
  const tracks = new Map();
  const routes = [];
  for (const [id, needs] of directNeeds(modules)) {
    const upstream = needs.map((need) => tracks.get(need) ?? []);
    let column = Math.max(0, ...upstream.map(([slot]) => slot.column + 1));
    // A layer too tall for a screen spills into the next column.
    while ((columns[column]?.filter((slot) => slot.id !== null).length ?? 0) >= size.rows) column++;
    const slot = add(id, column);
    tracks.set(id, [slot]);
    for (const track of upstream) {
      const length = column - track[0].column;
      while (track.length < length)
        track.push(join(track[track.length - 1], add(null, track[0].column + track.length)));
      routes.push([...track.slice(0, length), join(track[length - 1], slot)]);
    }
  }

  columns.forEach((column) => settle(column, () => [], size.gapY));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    [...columns].reverse().forEach((column) => settle(column, (slot) => slot.after, size.gapY));
    columns.forEach((column) => settle(column, (slot) => slot.before, size.gapY));
  }
  const slots = columns.flat();
  const top = Math.min(...slots.map((slot) => slot.y - slot.height / 2));
  slots.forEach((slot) => (slot.y -= top));
  const left = (/** @type {Slot} */ slot) => slot.column * (size.width + size.gapX);
  return {
    width: columns.length * (size.width + size.gapX) - size.gapX,
    height: Math.max(...slots.map((slot) => slot.y + slot.height / 2)),
    nodes: new Map([...tracks].map(([id, [slot]]) => [id, { x: left(slot), y: slot.y - size.height / 2 }])),
    edges: routes.map((route) => {
      const steps = route.slice(1).map((slot, index) => {
        const bend = left(slot) - size.gapX / 2;
        return `H${left(slot) - size.gapX}C${bend} ${route[index].y} ${bend} ${slot.y} ${left(slot)} ${slot.y}`;
      });
      const path = `M${left(route[0]) + size.width} ${route[0].y}${steps.join("")}`;
      return { from: route[0].id ?? "", to: route[route.length - 1].id ?? "", path };
    }),
  };
}

/**
 * Each module after what it needs, leaving out the needs that follow from its others. A split module needs its parts.
 * @param {Vertex[]} modules
 */
function directNeeds(modules) {
  const all = new Map(modules.map((module) => [module.id, [...module.dependencies, ...module.children]]));
  /** @type {Map<string, string[]>} */
  const direct = new Map();
  /** @type {Map<string, Set<string>>} */
  const upstream = new Map();
  /** @param {string} id */
  const visit = (id) => {
    if (upstream.has(id) || !all.has(id)) return;
    upstream.set(id, new Set());
    all.get(id)?.forEach(visit);
    const needs = [...new Set(all.get(id))].filter((need) => direct.has(need));
    const implied = new Set(needs.flatMap((need) => [...(upstream.get(need) ?? [])]));
    direct.set(
      id,
      needs.filter((need) => !implied.has(need)),
    );
    upstream.set(id, new Set([...implied, ...needs]));
  };
  modules.forEach((module) => visit(module.id));
  return direct;
}

/**
 * Moves each slot as near to the middle of its neighbours as the others let it. Slots that would overlap move as one.
 * @param {Slot[]} column @param {(slot: Slot) => Slot[]} neighbours @param {number} gap
 */
function settle(column, neighbours, gap) {
  const wish = (/** @type {Slot[]} */ others) => others.reduce((total, other) => total + other.y, 0) / others.length;
  const wishes = column.map((slot) => ({ slot, y: neighbours(slot).length ? wish(neighbours(slot)) : slot.y }));
  wishes.sort((a, b) => a.y - b.y || a.slot.y - b.slot.y);
  /** @type {{ slots: Slot[], shift: number }[]} */
  const blocks = [];
  let depth = 0;
  for (const { slot, y } of wishes) {
    slot.y = depth + slot.height / 2;
    depth += slot.height + gap;
    let block = { slots: [slot], shift: y - slot.y };
    for (let above; (above = blocks.at(-1)) && above.shift >= block.shift; blocks.pop()) {
      const slots = [...above.slots, ...block.slots];
      block = { slots, shift: (above.shift * above.slots.length + block.shift * block.slots.length) / slots.length };
    }
    blocks.push(block);
  }
  for (const { slots, shift } of blocks) slots.forEach((slot) => (slot.y += Math.round(shift)));
}
