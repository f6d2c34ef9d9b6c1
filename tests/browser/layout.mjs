// Seeded random graphs, through the page's own layout.

import assert from "node:assert/strict";
import { origin } from "./browser.mjs";

const source = await (await fetch(`${origin}/layout.js`)).text();
const { layout } = await import(`data:text/javascript,${encodeURIComponent(source)}`);

let seed = 8;
const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
const size = { width: 100, height: 20, gapX: 30, gapY: 6, rows: 7 };

for (const count of [1000, ...Array.from({ length: 200 }, () => 1 + below(40))]) {
  const earlier = (index, most) => Array.from({ length: index ? below(most) : 0 }, () => `m${below(index)}`);
  const modules = Array.from({ length: count }, (_, index) => ({
    id: `m${index}`,
    dependencies: earlier(index, 4),
    children: earlier(index, 2),
  }));
  const { nodes, edges, width, height } = layout(modules.reverse(), size);

  const places = [...nodes.values()].sort((a, b) => a.x - b.x || a.y - b.y);
  assert.equal(places.length, count);
  places.forEach(({ x, y }, index) => {
    assert.ok(x >= 0 && y >= 0 && x + size.width <= width && y + size.height <= height);
    assert.ok(places[index + 1]?.x !== x || places[index + 1].y >= y + size.height);
  });
  // An edge is left out only where others lead the same way.
  const reached = new Map(modules.map(({ id }) => [id, new Set()]));
  for (const { from, to } of edges) [from, ...reached.get(from)].forEach((id) => reached.get(to).add(id));
  for (const { id, dependencies, children } of modules) {
    for (const need of [...dependencies, ...children])
      assert.ok(nodes.get(need).x < nodes.get(id).x && reached.get(id).has(need));
  }
}
