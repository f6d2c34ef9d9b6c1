// What the page says of the runs in tests/e2e/dashboard/claims.rs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { address, autoknit, node, openTab, origin, sees, withPage } from "./browser.mjs";

await withPage(async (page) => {
  const open = async (task) => {
    await page.goto(`${origin}/#/`);
    await page.locator(".runs a", { hasText: task }).first().click();
  };
  const text = (selector) => page.locator(selector).innerText();

  // Evidence is of the commit that the module went back to.
  await page.goto(address);
  await node(page, "core", "needs_human").click();
  await sees(page, ".items li", "A1", "Not judged", "test_a1_positive");
  await sees(page, ".items li", "A2", "Failing");
  assert.doesNotMatch(await page.locator(".items").textContent(), /test_a1_undone/);
  await node(page, "free").click();
  await openTab(page, "Diff");
  await sees(page, ".file .name", /^src\/größe 表\.txt$/);
  await openTab(page, "History");
  await sees(page, ".history", "The auditor passed it");
  await page.keyboard.press("Escape");
  await page.locator(".pane").waitFor({ state: "detached" });

  for (let width = 700; width <= 1600; width += 50) {
    await page.setViewportSize({ width, height: 900 });
    const spills = (choices) => choices.some((choice) => choice.scrollWidth > choice.clientWidth);
    assert.equal(await page.locator(".choice").evaluateAll(spills), false, `at ${width} px`);
  }
  await page.setViewportSize({ width: 1400, height: 900 });

  // The second click comes once the page has shown the first.
  const next = page.getByRole("button", { name: "Tick free A4" });
  const place = await next.boundingBox();
  await page.getByRole("button", { name: "Tick free A3" }).click();
  await page.getByRole("button", { name: "Untick free A3" }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.deepEqual(await next.boundingBox(), place);
  await page.getByRole("button", { name: "Untick free A3" }).click();
  await sees(page, ".decisions", "0 of 2 ticked");

  // A half-written answer outlasts a reload.
  await page.getByRole("radio", { name: "D Custom" }).check();
  await page.getByLabel("Instruction").fill("mind the");
  await page.reload();
  assert.equal(await page.getByLabel("Instruction").inputValue(), "mind the");

  await page.getByRole("radio", { name: "A Abandon" }).check();
  await page.getByRole("button", { name: "Send answer" }).click();
  await sees(page, ".title .pill", "Stopped");
  await node(page, "core", "abandoned").click();
  await sees(page, ".pane h3", "Abandoned. Root cause");
  await page.keyboard.press("Escape");

  // An edit shows on every tab, and only while the text differs.
  execFileSync("sh", ["-c", '"$0" merge; true', autoknit], { stdio: "ignore" });
  await openTab(page, "Report");
  await sees(page, ".prose", "Merge of doubler");
  assert.equal(await page.locator(".view .notice").count(), 0);
  const plan = readFileSync("task.yaml", "utf8");
  writeFileSync("task.yaml", plan.replace("It reads well", "It reads very well"));
  await sees(page, ".edit", "has been edited");
  await sees(page, ".view .notice", "This report is out of date");
  writeFileSync("task.yaml", "task: [");
  await sees(page, ".title .pill", "Plan not valid");
  await sees(page, "main > [role=alert]", "task.yaml is not a valid plan");
  writeFileSync("task.yaml", plan);
  await sees(page, ".title .pill", "Incomplete");
  await page.locator(".edit, .view .notice").waitFor({ state: "detached" });

  await open("failing");
  await sees(page, ".title .pill", "Held up");
  await sees(page, ".outage", "The model service is failing", "busy (HTTP 503)", "The next try is in 4");
  await node(page, "a", "held_up").click();
  await openTab(page, "History");
  await sees(page, ".history", "The model service failed 3 times");
  assert.doesNotMatch(await text("#app"), /Drafting/);

  await open("changing");
  await sees(page, ".outage", "The model service is silent", /nothing for [2-9]m/);
  assert.doesNotMatch(await text(".title"), /Complete/);
  const clock = page.locator(".stat", { hasText: "Working time" }).locator(".value");
  await clock.filter({ hasText: /^[1-9]/ }).waitFor();
  await clock.filter({ hasNotText: await clock.innerText() }).waitFor();
  await openTab(page, "Timeline");
  await page.locator(".span.running").waitFor();

  await open("team backend");
  await node(page, "api-designer.1").click();
  await openTab(page, "History");
  await sees(page, ".history", "Accepted with no review");
  await node(page, "api-designer").click();
  await sees(page, ".history", "Handed out as 2 parts");
  await openTab(page, "Overview");
  for (const [tab, ...texts] of [
    ["Timeline", "Coordinator", "Specialist", "Reviewer"],
    ["Log", "All steps", "handed out as"],
    ["Tokens", "By step"],
    ["Graph", "Part of a delegated step"],
  ]) {
    await openTab(page, tab);
    await sees(page, ".view", ...texts);
    assert.doesNotMatch(await text("#app"), /module|split|draft|executor|audit/i);
  }

  await open("wide");
  await sees(page, ".next", /Look at \/.*\/wide\/merged,/);
  assert.match(await page.title(), /^\(1\) wide: Needs approval/);
  await sees(page, '.node[data-module="m17"]', "m17", "adapter");
  await node(page, "m3", "interrupted").waitFor();
  const isCut = (labels) =>
    labels.some(
      (label) =>
        label.scrollWidth > label.clientWidth ||
        label.getBoundingClientRect().right > label.parentElement.getBoundingClientRect().right,
    );
  for (const [tab, ids] of [
    ["Timeline", ".who :nth-child(2)"],
    ["Graph", ".node .id"],
  ]) {
    await openTab(page, tab);
    await sees(page, ids, "europe-and-asia");
    assert.equal(await page.locator(ids).evaluateAll(isCut), false, tab);
  }
  const search = async (...keys) => {
    for (const key of keys)
      await (key.length > 1 && key !== "Enter" ? page.keyboard.type(key) : page.keyboard.press(key));
    return page.evaluate(() => document.activeElement.dataset.module);
  };
  assert.equal(await search("/", "auth", "Enter"), "auth");
  assert.deepEqual([await search("n"), await search("n"), await search("n")], ["auth-service", "oauth", "auth"]);
  assert.equal(await search("N"), "oauth");
  await sees(page, ".toolbar", "3 of 3 found");
  assert.equal(await search("/", "m1", "/", "m2", "Enter"), "m2");

  // No watch tells of either move.
  renameSync("../runs", "../elsewhere");
  await sees(page, ".empty", "There is no such run");
  renameSync("../elsewhere", "../runs");
  await sees(page, ".title", "wide", "Needs approval");
});
