// Imports an installed package by its name, and then each file that it ships.

import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

const name = process.argv.pop() ?? "";
const folder = path.resolve("node_modules", name);
const manifest = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
const paths = Object.keys(manifest.exports ?? {}).filter((key) => key.startsWith("."));
const hasEntry = manifest.exports ? paths.length === 0 || paths.includes(".") : manifest.main;

const shipped = manifest.files ? fs.readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
const files = shipped
  .filter((file) => /^(src|dist)\/.*\.m?js$/.test(file) && !/\.(test|spec)\./.test(file))
  .map((file) => path.join(folder, file))
  .filter((file) => !fs.readFileSync(file, "utf8").startsWith("#!"));

// A file may run a command when it is imported, and that command may end the process.
const exit = process.exit;
process.exit = /** @type {any} */ (() => {});
for (const target of [...(hasEntry ? [name] : []), ...files.map((file) => pathToFileURL(file).href)]) {
  try {
    await import(target);
  } catch (error) {
    if (/(document|window|localStorage) is not defined/.test(String(error))) continue;
    console.error(error);
    exit(1);
  }
}
exit(0);
