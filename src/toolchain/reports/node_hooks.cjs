// Loaded into every Node process of a test command. If the process is a test runner, it gets the options that make it
// report to the folder $AUTOKNIT_RESULTS.

const fs = require("node:fs");
const path = require("node:path");

/** The options for each runner, given where to report. @type {Record<string, (file: string) => string[]>} */
const RUNNERS = {
  jest: (file) => ["--json", `--outputFile=${file}.jest`, "--bail=0"],
  vitest: (file) => ["--reporter=default", "--reporter=json", `--outputFile.json=${file}.jest`],
  mocha: () => ["--reporter", path.join(__dirname, "mocha_reporter.cjs"), "--no-bail"],
  ava: () => ["--tap"],
};

function runnerOfThisProcess() {
  const script = process.argv[1] ?? "";
  const real = fs.existsSync(script) ? fs.realpathSync(script) : "";
  const program = /\/node_modules\/(jest|jest-cli|react-scripts|vitest|mocha|ava)\/((bin|entrypoints)\/)?_?(\1|jest|cli)(\.m?js)?$/;
  const name = program.exec(real)?.[1];
  return name === "jest-cli" || name === "react-scripts" ? "jest" : name;
}

/** The test files that are asked for, if only some are and the runner can be told so. @param {string} runner */
function selection(runner) {
  const list = path.join(__dirname, "selected.json");
  if (!["jest", "vitest"].includes(runner) || !fs.existsSync(list)) return [];
  /** @type {string[]} */
  const all = JSON.parse(fs.readFileSync(list, "utf8"));
  const own = all.map((file) => path.relative(process.cwd(), file)).filter((file) => !file.startsWith(".."));
  if (own.length === 0) process.exit(0);
  // vitest refuses to be told twice.
  const options = process.argv.includes("--passWithNoTests") ? [] : ["--passWithNoTests"];
  return [...options, ...(runner === "jest" ? own.map((file) => file.replace(/[^\w/-]/g, ".")) : own)];
}

const runner = process.env.AUTOKNIT_RESULTS && runnerOfThisProcess();
if (runner) {
  const file = path.join(__dirname, Math.random().toString(16).slice(2));
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? Infinity : end, 0, ...RUNNERS[runner](file), ...selection(runner));
}
// A runner that a test starts is part of that test.
if (runner || process.env.NODE_TEST_CONTEXT) {
  delete process.env.AUTOKNIT_RESULTS;
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS?.replace(/--require="[^"]*node_hooks.cjs".*=stdout/, "");
}
