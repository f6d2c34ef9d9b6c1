// A job from its plan to a change of its result, with no command but the dashboard's. Its arguments are the dashboard's
// process, which it kills half way, and the file that lets the scripted model finish.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { address, assertFits, autoknit, openTab, origin, sees, withPage } from "./browser.mjs";

const [dashboard, go] = process.argv.slice(2);
const status = () => JSON.parse(execFileSync(autoknit, ["status", "--json"]));

await withPage(async (page) => {
  const button = (name) => page.getByRole("button", { name, exact: true });
  const box = (name) => page.getByRole("textbox", { name });
  const open = (title) => page.locator(".controls summary", { hasText: title }).click();
  const hasFocus = (selector) => page.waitForFunction((selector) => document.activeElement.closest(selector), selector);

  // The plan. What is half written outlasts a reload, and the keyboard keeps its place after an answer.
  await page.goto(address);
  await page.getByRole("link", { name: "2 open questions" }).click();
  await sees(
    page,
    ".view",
    "Are fractions doubled?",
    "Assumed: They are refused.",
    "Will not be built",
    "Detail words.",
  );
  await box("Your answer to Q1").fill("They are");
  await open("Revise the plan");
  await box("Revise the plan").fill("Keep it in");
  await page.reload();
  await box("Your answer to Q1").press("End");
  await page.keyboard.type(" rounded first.\n");
  await sees(page, ".view", "Your answer: They are rounded first.", "has changed since this plan");
  await button("Accept the assumption of Q2").press("Enter");
  await sees(page, ".rows li:focus-within", "Assumed, and accepted: There is none.");
  await box("Revise the plan").press("End");
  await page.keyboard.type(" one package.");
  await button("Revise it").click();
  await sees(page, ".view", "Your revisions", "Keep it in one package.");

  // The budget stops the run, and only setting it raises it.
  await open("Budget");
  assert.equal(await page.locator(".controls textarea").inputValue(), "");
  await box("Most tokens").fill("1");
  await button("Set the budget").click();
  await sees(page, ".controls .error", "leaves nothing to work with");
  await box("Most tokens").fill(String(status().tokens.billable_tokens + 1));
  await button("Set the budget").click();
  await sees(page, ".controls", "Nothing was started");
  await button("Start the run").click();
  await sees(page, ".next", "the token budget is used up");
  await button("Raise the budget").click();
  await page.keyboard.type("900,000");
  await box("Most US dollars").fill("2.50");
  await page.keyboard.press("Enter");
  await sees(page, ".stats", "of 900,000", "of $2.50");
  await sees(page, ".next", "The budget has been raised");

  // A double click does not also press Stop, which comes under the pointer.
  await button("Resume the run").click();
  await button("Stop").dispatchEvent("click", { detail: 2 });
  await hasFocus(".next");
  await page.locator(".activity").getByRole("link", { name: "user executor" }).click();
  await sees(page, ".log", "user executor", "echo step 2");
  assert.equal(await page.locator(".log li", { hasText: "core executor" }).count(), 0);
  await button("Stop").click();
  await button("Resume the run").click();
  await sees(page, ".activity li", "user executor", "waiting for the model");

  // The run goes on to its end with no dashboard.
  process.kill(Number(dashboard), "SIGKILL");
  await sees(page, "[role=alert]", "The dashboard has stopped");
  assert.equal(status().status, "running");
  writeFileSync(go, "");
  while (status().status === "running") await sleep(300);
  assert.equal(status().status, "needs_confirmation");
  const second = spawn(autoknit, ["dashboard", "--port", new URL(origin).port], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => second.kill());
  const [printed] = await once(second.stdout, "data");
  second.unref();
  second.stdout.unref();
  await page.goto(String(printed).match(/http:\S+/)[0]);

  // The evidence.
  await openTab(page, "Requirements");
  await sees(page, ".view .card", "The last audit", "Passed", "Mended", "print(core(0))");
  await sees(page, ".view .card", "What only a person can check", "It feels quick.");
  assert.deepEqual(await page.locator(".requirement > summary .id").allInnerTexts(), ["R3", "R4", "R1", "R2"]);
  await page.getByText("Core words.").first().click();
  await sees(page, ".requirement[open]", "R2", "Proven", "test_a1_nought");
  await page.getByRole("button", { name: "Tick user A3" }).press("Enter");
  await sees(page, ".requirement > summary", "R4", "Ticked");
  await hasFocus("main");
  await button("Accept the result").click();
  await sees(page, ".title", "Complete");

  // A change is priced before it is built.
  await open("Ask for a change");
  await box("Ask for a change").fill("keep zero as it is");
  await button("Plan the change").click();
  await sees(page, ".card", "not built yet", "keep zero as it is", "tests/test_core.py", "up to about", "$0.");
  await page.setViewportSize({ width: 375, height: 700 });
  for (const [tab, selector] of [
    ["Plan", ".view .fields"],
    ["Log", ".log"],
    ["Requirements", ".requirement"],
  ]) {
    await openTab(page, tab);
    await sees(page, selector);
    await assertFits(page);
  }
  await button("Build the change").click();
  await sees(page, ".title", "Needs approval");
  const plan = readFileSync("task.yaml", "utf8");
  writeFileSync("task.yaml", plan.replace("It feels quick", "It feels slow"));
  await sees(page, ".title", "Edit not built");
  writeFileSync("task.yaml", plan);
  await button("Accept the result").click();
  await sees(page, ".title", "Complete");

  // The caret of a YAML error stands under its fault, even in a line that is too long for the page.
  const long = `a_key_that_is_not_known: [${"word, ".repeat(8)}`;
  writeFileSync("task.yaml", `${readFileSync("task.yaml")}${long}]\n`);
  await openTab(page, "Plan");
  const [fault, caret] = await page
    .locator(".excerpt")
    .first()
    .evaluate(({ firstChild: text }) =>
      [text.data.indexOf("| a_key") + 2, text.data.indexOf("^")].map((start) => {
        const range = new Range();
        range.setStart(text, start);
        range.setEnd(text, start + 1);
        return range.getBoundingClientRect().toJSON();
      }),
    );
  assert.ok(Math.abs(caret.x - fault.x) < 1 && caret.y > fault.y && caret.y < fault.y + 2 * fault.height);
  await assertFits(page);

  // Screenshots stand beside the manual items.
  await page.setViewportSize({ width: 1400, height: 900 });
  execFileSync(autoknit, ["dashboard", "../shop", "--json"]);
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await page.getByRole("link", { name: /^shop/ }).click();
  const picture = page.getByRole("img", { name: "Screenshot: Home desktop" });
  await picture.evaluate((image) => image.decode());
  const [items, shown] = [await page.locator(".manual").boundingBox(), await picture.boundingBox()];
  assert.ok(shown.x > items.x + items.width && shown.y < items.y + 100);
});
