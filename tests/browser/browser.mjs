// Chromium, for a script that `Served::browser` starts.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

export const { ADDRESS: address, AUTOKNIT: autoknit } = process.env;
export const { origin } = new URL(address);
const token = new URLSearchParams(new URL(address).hash.slice(1)).get("token");

/** Fails if the page throws, breaks its policy, asks a foreign server, or lets the token into an address or Referer. */
export async function withPage(use, embedders = []) {
  const { chromium } = createRequire(import.meta.url)("playwright-core");
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const faults = [];
  try {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
    context.setDefaultTimeout(90_000);
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on(
      "console",
      (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    context.on("request", (request) => {
      const [url] = request
        .url()
        .replace(/^blob:/, "")
        .split("#");
      const isProper = url.startsWith(`${origin}/`)
        ? !request.headers().referer
        : embedders.includes(new URL(url).origin);
      if (!isProper || url.includes(token)) faults.push(`asked for ${url}`);
    });
    const page = await context.newPage();
    await use(page).catch(async (error) => {
      console.error(faults, await page.innerText("body"));
      throw error;
    });
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/** Waits until something at `selector` holds each text. */
export async function sees(page, selector, ...texts) {
  await texts
    .reduce((found, hasText) => found.filter({ hasText }), page.locator(selector))
    .first()
    .waitFor();
}

export function openTab(page, name) {
  return page.locator(".tabs").getByRole("link", { name, exact: true }).last().click();
}

export function node(page, id, status) {
  return page.locator(`.node[data-module="${id}"]${status ? `[data-status="${status}"]` : ""}`);
}

export async function assertFits(page) {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0, page.url());
}
