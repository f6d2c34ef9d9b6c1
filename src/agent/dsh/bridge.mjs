// A dsh plugin that hands every tool call, and the permission for every model request, to autoknit.
// It shares the SDK's stdio: both sides ignore the notifications that they do not know.
import process from "node:process";
import { createInterface } from "node:readline";

/**
 * @typedef {{ session: { id: string }, ctx: { systemPrompt: { context(entry: object): void } }, cancel(cause: object): void }} Agent
 * @typedef {{ name: string, description: string, parameters: object }} Tool
 * @typedef {{ agent: Agent, signal: AbortSignal }} Call
 * @typedef {{ tools: { register(tool: object): void }, on(event: string, hook: Function, options?: object): void }} Context
 */

export const name = "autoknit-bridge";
export const inject = ["tools"];

/** @type {Map<number, (result: unknown) => void>} */
const waiting = new Map();
/** @type {Map<string, Agent>} */
const agents = new Map();
let lastTicket = 0;

/** @param {string} line */
function receive(line) {
  const { method, params } = JSON.parse(line);
  if (method === "autoknit.reply") waiting.get(params.ticket)?.(params.result);
  if (method === "autoknit.cancel") agents.get(params.sessionId)?.cancel({ kind: "user" });
}

/**
 * @param {Call} call
 * @param {string} method
 * @param {object} params
 * @returns {Promise<unknown>}
 */
function ask({ agent, signal }, method, params) {
  // Listening any earlier would take the first request from the SDK server.
  if (lastTicket === 0) {
    createInterface({ input: process.stdin }).on("line", receive).on("close", () => process.exit(0));
  }
  const ticket = ++lastTicket;
  const sessionId = String(agent.session.id);
  agents.set(sessionId, agent);
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort, { once: true });
    waiting.set(ticket, (result) => {
      signal.removeEventListener("abort", abort);
      resolve(result);
    });
    process.stdout.write(`${JSON.stringify({ method, params: { sessionId, ticket, ...params } })}\n`);
  }).finally(() => waiting.delete(ticket));
}

/**
 * @param {Context} context
 * @param {{ tools: Tool[] }} config
 */
export function apply(context, { tools }) {
  for (const tool of tools) {
    context.tools.register({
      ...tool,
      output: {
        schema: { type: "string" },
        render: (/** @type {object} */ _input, /** @type {string} */ text) => [{ type: "text", text }],
      },
      execute: (/** @type {object} */ input, /** @type {Call} */ call) =>
        ask(call, "autoknit.tool", { name: tool.name, input }),
    });
  }

  // dsh would tell the model its own working directory, which is not where the tools run.
  context.on("agent/created", (/** @type {Call} */ { agent }) => {
    agent.ctx.systemPrompt.context({ name: "working-directory:current", order: 0, text: "" });
  });
  context.on(
    "system-prompt/assemble",
    async (/** @type {object} */ _draft, /** @type {object} */ _scope, /** @type {() => Promise<object>} */ next) => ({
      ...(await next()),
      contexts: [],
    }),
    { prepend: true },
  );

  context.on("agent/request", async (/** @type {Call} */ call, /** @type {() => Promise<object>} */ next) => {
    const request = await next();
    return { ...request, maxTokens: await ask(call, "autoknit.step", {}) };
  });
}
