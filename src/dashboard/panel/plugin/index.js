// The side that runs in dsh. It tells a browser that is signed in to dsh where the dashboard is.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

export const inject = ["connection"];

/** dsh serves these routes to its owner alone. @param {{ connection: { fetch: { register(route: object): void } } }} dsh */
export function apply({ connection }) {
  connection.fetch.register({
    path: "/api/autoknit.dashboard",
    methods: ["GET"],
    requestBody: "buffered",
    fetch: async () => {
      const answer = await findDashboard().catch((error) => ({ fault: error.message }));
      return Response.json(answer, { headers: { "cache-control": "no-store" } });
    },
  });
}

/** Only a lock shows that the token's file is a running dashboard's. Node cannot test one, so autoknit is asked. */
async function findDashboard() {
  const { program, home, port } = JSON.parse(await readFile(new URL("settings.json", import.meta.url), "utf8"));
  const options = { env: { AUTOKNIT_HOME: home }, timeout: 10_000 };
  const { stdout } = await promisify(execFile)(program, ["panel", "address", `--port=${port}`, "--json"], options);
  return JSON.parse(stdout);
}
