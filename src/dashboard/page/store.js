// Draws the page, and fetches what the drawing asks for.

import { request } from "./api.js";
import { patch } from "./dom.js";
import { feed } from "./feed.js";
import { keepingFocus } from "./focus.js";

const PULSE_MS = 1000;

/**
 * @typedef {object} Manner
 * @property {(data: any) => boolean} [isChanging] It changes with no event, and is fetched again while this holds.
 * @property {(response: Response) => Promise<any>} [read]
 * @property {(data: any) => void} [release] Frees what `read` has made.
 * @typedef {Resource<any> & Manner & { path: string, version?: string, loading?: object, isOld?: boolean, timer?: number }} Fetched
 */

/** By their paths, without any query. @type {Map<string, Fetched>} */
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
    keepingFocus(() => patch(/** @type {Element} */ (document.getElementById("app")), page()));
    for (const [name, resource] of resources) {
      if (used.has(name)) continue;
      resources.delete(name);
      resource.loading = undefined;
      resource.release?.(resource.data);
    }
  });
}

/**
 * What is known of a run's route so far. It is fetched again when `inputs` change, by default at every event.
 * @param {Run} run @param {string} route @param {unknown[]} [inputs] @param {Manner} [manner] @returns {Resource<any>}
 */
export function use(run, route, inputs = [run.seq, run.live], manner = {}) {
  const path = `runs/${run.id}/${route}`;
  const [name] = path.split("?");
  const version = JSON.stringify([path, feed.connections, run.started_at, run.edited_at, inputs]);
  const resource = resources.get(name) ?? { ...manner, path, at: 0 };
  resources.set(name, resource);
  used.add(name);
  if ((resource.version !== version || resource.isOld) && !resource.loading)
    load(Object.assign(resource, { path, version }));
  return resource;
}

/** Fetches at once a route that is in use. @param {Run} run @param {string} route */
export async function reload(run, route) {
  const resource = resources.get(`runs/${run.id}/${route}`);
  if (resource) await load(resource);
}

/** @param {Fetched} resource */
async function load(resource) {
  const loading = { since: performance.now() };
  Object.assign(resource, { loading, isOld: false });
  const outcome = await request(resource.path)
    .then(resource.read ?? ((response) => response.json()))
    .then(
      (data) => ({ data, error: undefined, at: performance.now() }),
      // While the dashboard is away, what it last said is better than nothing.
      (error) => ({
        data: resource.data,
        error: error.status === 0 && resource.data !== undefined ? undefined : error,
      }),
    );
  // A later request has overtaken it, or nothing shows it any more.
  if (resource.loading !== loading) return resource.release?.(outcome.data);
  if (outcome.data !== resource.data) resource.release?.(resource.data);
  Object.assign(resource, outcome, { loading: undefined });
  redraw();
  clearTimeout(resource.timer);
  if (feed.state !== "live" || !resource.isChanging?.(resource.data)) return;
  // What is slow to work out is asked for less often, so that the run keeps the processor.
  const pause = Math.max(PULSE_MS, 5 * (performance.now() - loading.since));
  resource.timer = setTimeout(() => ((resource.isOld = true), redraw()), pause);
}

/** The working clock, which goes on between events. @param {Run} run @param {Resource<{ elapsed_ms: number }>} resource */
export function elapsed(run, { data, at }) {
  const isTicking = run.status === "running" && feed.state === "live";
  return (data?.elapsed_ms ?? 0) + (data && isTicking ? performance.now() - at : 0);
}
