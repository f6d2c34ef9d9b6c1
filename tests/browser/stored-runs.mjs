// Runs that are over: a team's and a large one. Its argument is the dashboard's process, which it stops at the end.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { address, assertFits, autoknit, node, openTab, origin, sees, withPage } from "./browser.mjs";

await withPage(async (page) => {
  await page.goto(origin);
  await sees(page, ".empty", "This page needs its token");
  mkdirSync("../bin");
  for (const name of ["xdg-open", "open"])
    writeFileSync(`../bin/${name}`, '#!/bin/sh\necho "$1" > ../opened', { mode: 0o755 });
  const opening = `PATH="../bin:$PATH" "$0" dashboard --open --port "$1" && until [ -s ../opened ]; do sleep 0.05; done`;
  execFileSync("sh", ["-c", opening, autoknit, new URL(address).port]);
  await page.goto(readFileSync("../opened", "utf8").trim());
  await sees(page, ".empty", "No runs yet", "autoknit demo");

  for (const run of ["../team", "../large"]) execFileSync(autoknit, ["dashboard", run, "--json"]);
  await sees(page, ".runs li", "large", "Interrupted", "40 of 100 done", "1 for you");
  await page.getByRole("link", { name: "team backend" }).click();
  await sees(page, "main", "Design the orders API.", "/srv/shop", "15 + unknown", "The team has finished.");
  await page.getByText("1 of 2 thresholds met").click();
  await sees(page, ".scores .tone-green", "correctness", "must pass", "judged", "0.9 meets 0.8");
  await sees(page, ".scores .tone-grey", "build", "not applicable", "not checked");
  await sees(page, ".scores .tone-amber", "style", "0.5 needs 0.8");
  assert.deepEqual(await page.locator("main .tabs a").allInnerTexts(), [
    "Graph",
    "Timeline",
    "Log",
    "Tokens",
    "Report",
  ]);
  await sees(page, '.node[data-module="reviewer"]', "unknown tokens");
  assert.equal(await page.locator(".edges .part").count(), 2);
  await openTab(page, "Report");
  await sees(page, ".prose", "The team's report");
  await openTab(page, "Tokens");
  const row = page.getByRole("row", { name: /^reviewer/ });
  await row.waitFor();
  const figures = await row.getByRole("cell").allInnerTexts();
  assert.deepEqual(figures.slice(1, 9), ["unknown", "unknown", "", "unknown", "unknown", "unknown", "–", "unknown"]);
  await page.getByRole("link", { name: "reviewer" }).click();
  await sees(page, ".pane", "code-reviewer", "thoroughness", "no score needs 0.8");
  await page.getByRole("link", { name: "api-designer.1" }).click();
  await sees(page, ".pane", "Design part api-designer.1.");
  await openTab(page, "Task book");
  await sees(page, ".pane", "Design the routes.");
  await openTab(page, "Report");
  await sees(page, ".pane .prose:has(strong)", "![x](/x.png) <script>window.ran = 1</script>");
  await openTab(page, "Diff");
  await sees(page, ".file", "api.md", "+1−1");
  await sees(page, '.diff .added[data-line="8"]', "GET /orders");

  // More tabs than a browser has connections for one server. The first, which listened for all, then closes.
  const others = [];
  for (let count = 0; count < 7; count++) {
    others.push(await page.context().newPage());
    await others[count].goto(origin);
    await sees(others[count], ".runs", "large");
  }
  await page.goto("about:blank");
  await page.goto(`${origin}/#token=of-an-earlier-dashboard`);
  await sees(page, ".runs", "team backend");
  rmSync("../team", { recursive: true });
  await page.getByRole("link", { name: "team backend" }).waitFor({ state: "detached" });
  for (const other of others) await other.close();

  await page.getByRole("link", { name: "large" }).click();
  await sees(page, ".next", "Answer what is stuck", "autoknit run /");
  await sees(page, ".decisions", "Root cause: upstream", "m29 is wrong");
  await node(page, "m40", "interrupted").waitFor();
  assert.equal(await page.locator(".node").count(), 100);
  await page.getByRole("button", { name: /^Done/ }).click();
  await page.waitForFunction(() => document.querySelectorAll(".node:not(.dimmed)").length === 40);
  await page.keyboard.press("/");
  await page.keyboard.type("m29");
  await sees(page, ".toolbar", "1 found");
  await page.keyboard.press("Enter");
  await page.locator('.node[data-module="m29"]:focus').press("Enter");
  await page.getByText("Send it back for more work").click();
  await page.locator(".pane").getByRole("radio", { name: "B Change approach" }).check();
  await page.locator(".pane").getByRole("button", { name: "Send answer" }).click();
  await sees(page, ".next", "The run was interrupted", "autoknit run /");
  await node(page, "m29", "pending").waitFor();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  await page.reload();
  await sees(page, ".pane", "m29");
  assert.equal(await background(), light);

  const run = page.url().split("/graph")[0];
  await page.goto(`${origin}/#/gone`);
  await sees(page, ".empty", "There is no such run");
  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(run);
  await node(page, "m99").waitFor();
  await assertFits(page);
  process.kill(Number(process.argv[2]), "SIGINT");
  await sees(page, "[role=alert]", "The dashboard has stopped");
  assert.equal(await page.locator(".node").count(), 100);
});
