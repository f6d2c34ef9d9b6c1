// Where the reader is: #/run/tab/module/section.

import { feed } from "./feed.js";

/** Every link asks for it, so it is read once. @type {{ hash: string, place: Place }} */
let read = { hash: "", place: {} };

export function here() {
  if (read.hash !== location.hash) {
    // Unlike decodeURIComponent, this takes a malformed escape as text.
    const decode = (/** @type {string} */ part) => new URLSearchParams(`=${part}`).get("") || undefined;
    const [, run, tab, module, section] = location.hash.split("/").map(decode);
    read = { hash: location.hash, place: { run, tab, module, section } };
  }
  return read.place;
}

export function currentRun() {
  return feed.runs?.find((run) => run.id === here().run);
}

/** @param {Place} place */
export function href({ run, tab = "graph", module, section }) {
  const parts = run ? [run, tab, module, module && section] : [];
  return `#/${parts.flatMap((part) => (part ? [encodeURIComponent(part)] : [])).join("/")}`;
}

/** The present place, with some of it changed. @param {Place} change */
export function hrefWith(change) {
  return href({ ...here(), ...change });
}
