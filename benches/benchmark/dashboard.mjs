// The browser's side of dashboard.rs. It answers each line of its input with a number.

import { createInterface } from "node:readline";
import { address, withPage } from "../../tests/browser/browser.mjs";

/** In the page: `window.painted` becomes the time of day at the end of the first frame that shows `selector`. */
function expect(selector) {
  window.painted = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(selector)) return;
      observer.disconnect();
      // The page changes within an animation frame, so this follows that frame's painting.
      setTimeout(() => resolve(Date.now()));
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  });
  return 0;
}

await withPage(async (page) => {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable");
  const orders = {
    async open() {
      await page.addInitScript(expect, ".node");
      const start = Date.now();
      await page.goto(address);
      return (await orders.painted()) - start;
    },
    expect: (module) => page.evaluate(expect, `[data-module="${module}"][data-status="repairing"]`),
    painted: () => page.evaluate(() => window.painted),
    /** The processor seconds of the page's process. */
    busy: async () =>
      (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ProcessTime").value,
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [order, argument] = line.split(" ");
    console.log(await orders[order](argument));
  }
});
