// A node:test reporter: a line of JSON for each test. Node's own JUnit reporter names no files.

/** @param {AsyncIterable<{type: string, data: any}>} events */
export default async function* report(events) {
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} */
  const errorOutput = new Map();
  for await (const { type, data } of events) {
    if (type === "test:stderr") errorOutput.set(data.file, (errorOutput.get(data.file) ?? "") + data.message);
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details.error;
    const isFile = data.nesting === 0 && data.file?.endsWith(data.name) && /\.[cm]?[jt]sx?$/.test(data.name);
    const isSkipped = Boolean(data.skip || data.todo);
    const saysNothingNew = error?.failureType === "subtestsFailed" || (!error && !isSkipped && (isFile || data.details.type === "suite"));
    if (saysNothingNew) continue;
    const cause = error?.cause ?? error;
    const explanation = cause?.stack?.includes(cause.message) ? cause.stack : String(cause?.message ?? cause ?? "");
    const crash = isFile && error.failureType !== "testTimeoutFailure" && errorOutput.get(data.file);
    const line = {
      file: data.file,
      name: isFile ? "" : [...titles.slice(0, data.nesting), data.name].join(" > "),
      outcome: isSkipped ? "Skipped" : error ? "Failed" : "Passed",
      detail: crash || explanation,
      seconds: data.details.duration_ms / 1000,
    };
    yield JSON.stringify(line) + "\n";
  }
}
