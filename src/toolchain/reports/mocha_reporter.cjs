// A mocha reporter: a line of JSON for each test, in a file beside this one.

const fs = require("node:fs");
const path = require("node:path");

const results = fs.openSync(path.join(__dirname, `${process.pid}.mocha`), "a");
// Tests may replace these.
const [write, stringify] = [fs.writeSync, JSON.stringify];

/** @param {import("node:events").EventEmitter} runner */
module.exports = function Reporter(runner) {
  for (const [event, outcome] of Object.entries({ pass: "Passed", fail: "Failed", pending: "Skipped" })) {
    runner.on(event, (test, error) => {
      const line = {
        file: test.file ?? "",
        name: test.titlePath().join(" > "),
        outcome,
        detail: String(error?.stack ?? error ?? ""),
        seconds: (test.duration ?? 0) / 1000,
      };
      write(results, stringify(line) + "\n");
    });
  }
};
