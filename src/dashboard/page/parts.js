// What several views are made of.

import { h, memo } from "./dom.js";
import { hrefWith } from "./place.js";
import { icon, label, tally, tone } from "./states.js";
import { redraw } from "./store.js";

/** @type {string | null} */
let copied = null;

/** @param {string} title @param {...Content} advice */
export function empty(title, ...advice) {
  return h("div.empty", null, h("h2", null, title), advice);
}

/** @param {string} state @param {...Content} content */
export function notice(state, ...content) {
  return h(
    "div.notice",
    { class: tone(state) },
    icon(state === "complete" ? "check" : "alert"),
    h("div", null, content),
  );
}

/** @param {Fault} fault @param {...Content} more */
export function failure({ message, next_step }, ...more) {
  // Lines that are quoted from a file stand in a gutter. Wrapped or in other type, they would not meet their caret.
  const parts = message.split(/((?:^ *(?:\d* *\||-->|\.\.\.).*\n?)+)/m);
  return h(
    "div",
    { role: "alert" },
    notice(
      "failing",
      parts.map((part, index) => part.trim() && h(index % 2 ? "pre.excerpt" : "p.verbatim", null, part.trimEnd())),
      next_step && h("p.quiet", null, withCode(next_step)),
      more,
    ),
  );
}

/** Shows what stands between backticks as code. @param {string} [text] */
export function withCode(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
}

/** @template T @param {Resource<T>} resource @param {(data: T) => Content} view @returns {Content} */
export function loaded({ data, error }, view) {
  if (error) return failure(error);
  return data === undefined ? h("p.loading", { role: "status" }, "Loading…") : view(data);
}

/** @param {string} text */
export function command(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    copied = text;
    redraw();
  };
  const onblur = () => ((copied = null), redraw());
  return h(
    "div.command",
    null,
    h("code", null, text),
    h("button", { onclick: copy, onblur }, copied === text ? "Copied" : "Copy"),
  );
}

/** @param {Run} run */
export function progress(run) {
  const states = tally(run);
  const summary =
    states.map(([state, amount]) => `${amount} ${label(state, run).toLowerCase()}`).join(", ") || "nothing yet";
  const part = (/** @type {[string, number]} */ [state, amount]) =>
    h("span", { key: state, class: `${tone(state)} ${state}`, style: { flex: amount } });
  return h("div.bar", { role: "img", "aria-label": summary, title: summary }, states.map(part));
}

/** @param {number} share @param {string} state @param {Content} [mark] */
export function meter(share, state, mark) {
  const width = `${Math.min(100, Math.max(0, share * 100))}%`;
  return h("div.meter", { class: tone(state), "aria-hidden": "true" }, h("span", { style: { width } }), mark);
}

/** @param {string} title @param {Content} value @param {...Content} rest */
export function stat(title, value, ...rest) {
  return h("div.stat", null, h("dt", null, title), h("dd", null, h("div.value", null, value), rest));
}

/** @param {Content} title @param {...Content} content */
export function card(title, ...content) {
  return h("section.card", null, h("h2", null, title), content);
}

/** A `>` before a title aligns its column to the right. @param {string[]} titles @param {Content[][]} rows */
export function table(titles, rows) {
  const align = titles.map((title) => ({ class: title.startsWith(">") && "right" }));
  const head = h(
    "tr",
    null,
    titles.map((title, column) => h("th", { scope: "col", ...align[column] }, title.replace(/^>/, ""))),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      null,
      cells.map((cell, column) => h("td", align[column], cell)),
    ),
  );
  return h("div.scrolls", null, h("table", null, h("thead", null, head), h("tbody", null, body)));
}

/** Those that have something to say. @param {[string, Content][]} entries */
export function facts(entries) {
  const said = entries.filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return (
    said.length > 0 &&
    h(
      "dl.facts",
      null,
      said.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
    )
  );
}

/** @param {string[]} names */
export function codes(names) {
  return names.map((name) => [h("code", null, name), " "]);
}

/** @param {{ id: string, name?: string }} module */
export function moduleLink({ id, name }) {
  return h(
    "a.module-link",
    { href: hrefWith({ module: id }) },
    h("span.id", null, id),
    name && name !== id && [" ", name],
  );
}

/** @param {string[]} ids */
export function moduleLinks(ids) {
  return ids.map((id) => [moduleLink({ id }), " "]);
}

/** @param {string} name @param {[id: string, title: string][]} all @param {string} current @param {(id: string) => string} link */
export function tabs(name, all, current, link) {
  const tab = (/** @type {[string, string]} */ [id, title]) =>
    h("a", { key: id, href: link(id), "aria-current": id === current && "page" }, title);
  return h("nav.tabs", { "aria-label": name }, all.map(tab));
}

/** The server makes the tags, from a fixed list. */
export const markdown = memo((/** @type {Markdown} */ { nodes }) => {
  /** @param {MarkdownNode} node @returns {Content} */
  const build = (node) => (typeof node === "string" ? node : h(node[0], null, node.slice(1).map(build)));
  return h("div.prose", null, nodes.map(build));
});
