// Where the reader is: #/run/tab/module/section.

/** @returns {Place} */
export function here() {
  const [, run, tab, module, section] = location.hash
    .split("/")
    .map((part) => new URLSearchParams(`=${part}`).get("") || undefined);
  return { run, tab, module, section };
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
