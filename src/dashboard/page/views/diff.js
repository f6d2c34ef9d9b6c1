// A unified diff, file by file.

import { h, memo } from "../dom.js";
import { empty, notice } from "../parts.js";

/** Files past this many lines in all start closed, which keeps a large diff quick. */
const MOST_OPEN_LINES = 1500;

/** @typedef {{ kind: string, number: number | null, text: string }} Line */

export const diff = memo((/** @type {Diff} */ { diff, truncated }) => {
  if (!diff.trim()) return empty("No changes", h("p", null, "They appear here when a turn that changed files ends."));
  let lines = 0;
  return h(
    "div",
    null,
    truncated && notice("paused", "This diff is too large to show whole, so only its start is here."),
    parse(diff).map((file) => {
      const amount = (/** @type {string} */ kind) => file.lines.filter((line) => line.kind === kind).length;
      return h(
        "details.file",
        { key: file.name, open: (lines += file.lines.length) <= MOST_OPEN_LINES },
        h(
          "summary",
          null,
          h("span.name", null, file.name),
          h("span.tone-green", null, `+${amount("added")}`),
          h("span.tone-red", null, `−${amount("removed")}`),
        ),
        h(
          "pre.diff",
          { tabindex: 0 },
          h(
            "div",
            null,
            file.lines.map(({ kind, number, text }) => h("div", { class: kind, "data-line": number }, text || " ")),
          ),
        ),
      );
    }),
  );
});

/** @type {Record<string, string>} */
const ESCAPES = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };

/** Git puts an unusual name in quotes, with each byte that is not ASCII in octal. @param {string} line */
function unquoted(line) {
  const bytes = (/** @type {string} */ octal) =>
    Uint8Array.from(octal.slice(1).split("\\"), (digits) => parseInt(digits, 8));
  return line.replace(/"((?:[^"\\]|\\.)*)"/g, (_, /** @type {string} */ name) =>
    name.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal, letter) =>
      octal ? new TextDecoder().decode(bytes(octal)) : (ESCAPES[letter] ?? letter),
    ),
  );
}

/** Unless it was renamed, both names are the same, whatever they hold. @param {string} heading */
function nameIn(heading) {
  const plain = unquoted(heading);
  return (plain.match(/^diff --git a\/(.*) b\/\1$/s) ?? plain.match(/^diff --git .* b\/(.*)$/s))?.[1] ?? "Changes";
}

/** @param {string} text */
function parse(text) {
  /** @type {{ name: string, lines: Line[] }[]} */
  const files = [];
  let number = 0;
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const isHeading = line.startsWith("diff --git ");
    if (isHeading || !files.length) files.push({ name: nameIn(line), lines: [] });
    const { lines } = files[files.length - 1];
    const hunk = line.match(/^@@ -\S+ \+(\d+)/);
    if (hunk) number = Number(hunk[1]);
    if (hunk || /^(Binary files|GIT binary|rename |\\)/.test(line))
      lines.push({ kind: "hunk", number: null, text: hunk ? line : unquoted(line) });
    else if (lines[0]?.text.startsWith("@@")) {
      const kind = line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same";
      lines.push({ kind, number: kind === "removed" ? null : number++, text: line });
    }
  }
  return files;
}
