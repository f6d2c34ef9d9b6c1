// The pictures that the last gate took of the product's pages.

import { h } from "../dom.js";
import { words } from "../format.js";
import { card, loaded } from "../parts.js";
import { use } from "../store.js";

/** An `img` cannot send the token, so each picture is fetched and given an address of its own. */
const AS_PICTURE = {
  read: async (/** @type {Response} */ response) => URL.createObjectURL(await response.blob()),
  release: URL.revokeObjectURL,
};

/** Sets them beside the things that a person is to check, if there are any. @param {Run} run @param {Content} content */
export function withScreenshots(run, content) {
  // They are taken anew only at the end of a run.
  const inputs = [run.status, run.live];
  /** @type {string[]} */
  const names = use(run, "screenshots", inputs).data ?? [];
  const picture = (/** @type {string} */ name) => {
    const title = words(name.replace(/\.png$/, ""));
    return h(
      "figure",
      { key: name },
      loaded(use(run, `screenshots/${encodeURIComponent(name)}`, inputs, AS_PICTURE), (address) =>
        h("a", { href: address, target: "_blank" }, h("img", { src: address, alt: `Screenshot: ${title}` })),
      ),
      h("figcaption.quiet", null, title),
    );
  };
  return h(
    "div.beside",
    null,
    content,
    names.length > 0 &&
      card(["Screenshots", h("small", null, "of the last merge")], h("div.pictures", null, names.map(picture))),
  );
}
