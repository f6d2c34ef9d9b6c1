// A real run, from its plan to its report, on a page that is never reloaded.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { address, assertFits, autoknit, node, openTab, sees, withPage } from "./browser.mjs";

const MARKUP = "<img src=x onerror='window.ran=1'>";

await withPage(async (page) => {
  await page.goto(address);
  await sees(page, ".next", "Review the plan", "autoknit run /");
  assert.doesNotMatch(page.url(), /token/);
  await page.evaluate(() => (window.isSamePage = true));
  await node(page, "user", "pending").waitFor();
  await openTab(page, "Plan");
  await sees(page, ".view", "Double numbers.", "3 modules in 2 layers", "def core(n: int) -> int", MARKUP);
  await openTab(page, "Report");
  await sees(page, ".empty", "No report yet");
  await openTab(page, "Graph");

  const run = spawn(autoknit, ["run"], { stdio: "ignore" });
  const ended = once(run, "exit");
  process.on("exit", () => run.kill());
  await node(page, "free", "drafting").waitFor();
  await node(page, "core", "needs_human").waitFor();
  await sees(page, ".decisions", "Root cause: delivery", "test_a2_negative failed");
  await page.waitForFunction(() => document.title.startsWith("(1) doubler: Running"));
  assert.equal(await page.locator(".next .command").count(), 0);

  // By keyboard alone. What is typed outlasts the events that come meanwhile.
  await page.getByRole("radio", { name: "A Abandon" }).focus();
  for (let step = 0; step < 3; step++) await page.keyboard.press("ArrowDown");
  await page.getByLabel("Instruction", { exact: true }).waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.type("mind the");
  const spent = page.locator(".stat .value").nth(1);
  await spent.filter({ hasNotText: await spent.innerText() }).waitFor();
  await page.keyboard.type(" sign");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.deepEqual(await ended, [0, null]);
  await sees(page, ".title", "Complete");
  await sees(page, ".next", "The result is /");

  await sees(page, ".manual", `It feels quick. ${MARKUP}`);
  await page.getByRole("button", { name: "Tick user A3" }).click();
  await page.locator(".decisions").waitFor({ state: "detached" });

  await node(page, "core", "done").focus();
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await sees(page, ".pane:focus .items li", "A3", "Ticked");
  await page.keyboard.press("Escape");
  await page.locator('.node[data-module="user"]:focus').waitFor();

  await node(page, "core").click();
  await sees(page, ".items li", "Negative numbers are doubled.", "Passed", "test_a2_negative", "assert core(-3) == -6");
  for (const [tab, ...texts] of [
    ["History", "The checks refused it", "test_a2_negative failed", "mind the sign", "The auditor passed it", "Done"],
    ["Contract", "src/core.py", "def core(n: int) -> int: ..."],
    ["Task book", "Provide core."],
    ["Diff", "tests/test_core.py", `+    return n * 2  # ${MARKUP}`],
  ]) {
    await openTab(page, tab);
    await sees(page, ".pane .body", ...texts);
  }
  await page.setViewportSize({ width: 375, height: 700 });
  await assertFits(page);
  await page.getByRole("link", { name: "Close" }).click();

  for (const [tab, selector, ...texts] of [
    ["Timeline", ".timeline:has([data-module=core] .span.refused)", "Executor", "Checks", "Auditor", "Merge"],
    ["Tokens", ".view", "of 1,000,000", "$0.00", "Executor", "Auditor", "By module", "Hit rate"],
    ["Report", ".prose:has(table)", "Tests passed on the result: 6", MARKUP],
    ["Health", ".view", "3 modules, 2 deep and 2 wide", "The delivery", "6 proven"],
    ["Plan", ".view", "Estimate"],
    ["Graph", ".graph", "Critical path, by time taken"],
  ]) {
    await openTab(page, tab);
    await sees(page, selector, ...texts);
    await assertFits(page);
  }
  assert.deepEqual(await page.evaluate(() => [window.isSamePage, window.ran, document.images.length]), [
    true,
    undefined,
    1,
  ]);
});
