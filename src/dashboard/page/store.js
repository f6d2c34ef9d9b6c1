// Draws the page, and fetches what the drawing asks for.

import { request } from "./api.js";
import { patch } from "./dom.js";
import { feed } from "./feed.js";

/** @type {Map<string, Resource<any> & { version?: string, isLoading?: boolean }>} */
const resources = new Map();
/** @type {Set<string>} */
const used = new Set();
/** @type {() => Content} */
let page = () => null;
let isDue = false;

/** @param {() => Content} view */
export function mount(view) {
  page = view;
  redraw();
}

/** Once a frame at most, and so never in a hidden tab. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    used.clear();
    patch(/** @type {Element} */ (document.getElementById("app")), page());
    for (const path of resources.keys()) if (!used.has(path)) resources.delete(path);
  });
}

/**
 * What is known of a run's route so far. It is fetched again when `inputs` change, by default at every event.
 * @param {Run} run @param {string} route @param {unknown[]} [inputs] @returns {Resource<any>}
 */
export function use(run, route, inputs = [run.seq, run.live]) {
  const [path, version] = [
    `runs/${run.id}/${route}`,
    JSON.stringify([feed.connections, run.started_at, run.edited_at, inputs]),
  ];
  const resource = resources.get(path) ?? { at: 0 };
  resources.set(path, resource);
  used.add(path);
  if (resource.version !== version && !resource.isLoading) {
    Object.assign(resource, { version, isLoading: true });
    request(path)
      .then((response) => response.json())
      .then(
        (data) => ({ data, error: undefined, at: performance.now() }),
        // While the dashboard is away, what it last said is better than nothing.
        (error) => ({ error: error.status === 0 && resource.data !== undefined ? undefined : error }),
      )
      .then((outcome) => Object.assign(resource, outcome, { isLoading: false }))
      .then(redraw);
  }
  return resource;
}

/** The working clock, which goes on between events. @param {Run} run @param {Resource<{ elapsed_ms: number }>} resource */
export function elapsed(run, { data, at }) {
  const isTicking = run.status === "running" && feed.state === "live";
  return (data?.elapsed_ms ?? 0) + (data && isTicking ? performance.now() - at : 0);
}
