// The panel in the real dsh. Its argument is the dashboard's process, which it kills and replaces.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { address, autoknit, node, origin, sees, withPage } from "./browser.mjs";

const { port } = new URL(address);
const children = [];
const settings = `${process.env.DSH_HOME}/profiles/web/autoknit-panel/settings.json`;
const installed = readFileSync(settings, "utf8");

function start(program, ...words) {
  children.push(spawn(program, words, { stdio: ["ignore", "pipe", "inherit"] }));
  return children.at(-1);
}

async function startDsh() {
  for await (const line of createInterface(start(process.env.DSH_BIN, "web", "--no-open", "--port", "0").stdout)) {
    if (line.startsWith("dsh web: ")) return new URL(line.split(" ")[2]);
  }
  assert.fail("dsh did not start");
}

/** Another program on loopback, whose page frames the dashboard. */
async function stranger(port) {
  const cookies = [];
  const server = createServer((request, response) => {
    if (request.headers.cookie) cookies.push(request.headers.cookie);
    response.writeHead(200, { "content-type": "text/html", connection: "close" });
    response.end(`<iframe src="${origin}/" referrerpolicy="no-referrer"></iframe>`);
  });
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return { server, cookies, origin: `http://127.0.0.1:${server.address().port}` };
}

async function usePanel(page, dsh, framer) {
  assert.equal((await fetch(`${dsh.origin}/api/autoknit.dashboard`)).status, 401);
  await page.goto(dsh.href);
  await page.getByRole("button", { name: "Continue", exact: true }).click();
  await page.getByRole("button", { name: "autoknit", exact: true }).click();
  await sees(page, "[role=status]", "autoknit cannot be asked", "autoknit panel install");
  writeFileSync(settings, installed);
  const panel = page.frameLocator("iframe[title=autoknit]");
  await panel.locator(".runs a").first().click();
  await node(panel, "core", "done").click();
  await sees(panel, ".pane", "core");
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  // The panel has left no token for a tab, and a tab that is signed in gives nothing to a stranger's frame.
  const [tab, foreign] = [await page.context().newPage(), await page.context().newPage()];
  await tab.goto(origin);
  await sees(tab, ".empty", "This page needs its token");
  await tab.goto(address);
  await node(tab, "core", "done").waitFor();
  await foreign.goto(framer.origin);
  await sees(foreign.frameLocator("iframe"), ".empty", "This page needs its token");
  await sees(tab, ".connection", "Connected");
  await Promise.all([tab.close(), foreign.close()]);

  // A crash leaves the token's file, and another program takes the port.
  process.kill(Number(process.argv[2]), "SIGKILL");
  const isDown = () => sees(page, "[role=status]", "The dashboard is not running", `autoknit dashboard --port ${port}`);
  await isDown();
  const squatter = await stranger(Number(port));
  for (let count = 0; count < 2; count++) await page.waitForResponse("**/api/autoknit.dashboard");
  await isDown();
  assert.deepEqual(squatter.cookies, []);
  await once(squatter.server.close(), "close");
  start(autoknit, "dashboard", "--port", port);
  await sees(panel, ".runs li", "2 of 2 done");
}

try {
  // dsh starts as if autoknit had been uninstalled.
  writeFileSync(settings, installed.replace(autoknit, `${autoknit}-gone`));
  const [dsh, framer] = [await startDsh(), await stranger(0)];
  await withPage((page) => usePanel(page, dsh, framer), [dsh.origin, framer.origin]);
} finally {
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
}
