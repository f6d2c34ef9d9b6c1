// A dsh plugin that hands autoknit every tool call, the permission for every model request, and what became of it.
// It shares the SDK's stdio: both sides ignore the notifications that they do not know.
import { AsyncLocalStorage } from "node:async_hooks";
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { clearInterval, setInterval } from "node:timers";

import { Reply } from "./reply.mjs";

/**
 * @typedef {{ session: { id: string }, ctx: { systemPrompt: { context(entry: object): void } }, cancel(cause: object): void }} Agent
 * @typedef {{ name: string, description: string, parameters: object }} Tool
 * @typedef {{ agent: Agent, signal: AbortSignal }} Call
 * @typedef {{ sessionId: string, signal: AbortSignal, purpose?: string, maxTokens: number }} Request
 * @typedef {{ maxTokens: number, reasoningEffort?: string }} Permit
 * @typedef {{ systemPrompt: string, tools: string[], added: Tool[] }} Profile
 * @typedef {{ sections: object[], tools: Tool[] }} Assembly
 * @typedef {{ status?: number, retryAfterMs?: number, cause?: string }} Exchange
 * @typedef {{ type: "text", text: string } | { type: "image", mimeType: string, data: string }} Block
 * @typedef {{ tools: { register(tool: object): void }, get(service: string): any, on(event: string, hook: Function, options?: object): void }} Context
 */

export const name = "autoknit-bridge";
export const inject = ["tools"];

/** @type {Map<number, (result: unknown) => void>} */
const waiting = new Map();
/** @type {Map<string, Agent>} */
const agents = new Map();
/** @type {Map<string, Profile>} */
const profiles = new Map();
/** @type {Map<string, string>} the answers to sessions' next requests, where autoknit knows them already */
const knownAnswers = new Map();
/** @type {Set<string>} the tools of the user's MCP servers that dsh has been told of */
const addedNames = new Set();
/** @type {AsyncLocalStorage<Exchange>} */
const exchanges = new AsyncLocalStorage();
let lastTicket = 0;
/** How much of a reply may be untold when its turn is cancelled. */
const TELL_EVERY_MS = 100;

/** @param {string} line */
function receive(line) {
  const { method, params } = JSON.parse(line);
  if (method === "autoknit.reply") waiting.get(params.ticket)?.(params.result);
  if (method === "autoknit.cancel") agents.get(params.sessionId)?.cancel({ kind: "user" });
}

/**
 * @param {string} method
 * @param {object} params
 */
function tell(method, params) {
  process.stdout.write(`${JSON.stringify({ method, params })}\n`);
}

/**
 * @param {Call} call
 * @param {string} method
 * @param {object} params
 * @returns {Promise<any>}
 */
function ask({ agent, signal }, method, params) {
  // Listening any earlier would take the first request from the SDK server.
  if (lastTicket === 0) {
    createInterface({ input: process.stdin }).on("line", receive).on("close", () => process.exit(0));
  }
  const ticket = ++lastTicket;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort, { once: true });
    waiting.set(ticket, (result) => {
      signal.removeEventListener("abort", abort);
      resolve(result);
    });
    tell(method, { sessionId: String(agent.session.id), ticket, ...params });
  }).finally(() => waiting.delete(ticket));
}

/**
 * To load its one small addon, the packaged dsh would compare 80 MB of files with their copies in ~/.cache, at every
 * start. An addon that lies outside the package is loaded as it is.
 */
function loadTheAddonAlone() {
  const { dlopen } = process;
  process.dlopen = (module, path, ...flags) => {
    if (!path.startsWith("/snapshot/") || !path.endsWith("/system.node")) return dlopen(module, path, ...flags);
    const copy = `${process.env.DSH_HOME}/system-${process.pid}.node`;
    writeFileSync(copy, readFileSync(path));
    return dlopen(module, copy, ...flags);
  };
}

/** dsh's adapter for other services drops a response's status and Retry-After, and both drop why none came. */
function watchExchanges() {
  const { fetch } = globalThis;
  globalThis.fetch = async (...request) => {
    const exchange = exchanges.getStore() ?? {};
    const response = await fetch(...request).catch((error) => {
      exchange.cause = error.cause?.message || error.cause?.code;
      throw error;
    });
    const retryAfter = response.headers.get("retry-after") ?? "";
    const delay = Number(retryAfter) * 1000 || Date.parse(retryAfter) - Date.now();
    Object.assign(exchange, { status: response.status, retryAfterMs: Number(retryAfter) !== 0 ? delay : undefined });
    return response;
  };
}

/**
 * Every request passes here, those for compaction too. The reply is held back until it has ended, and can be mended.
 * @param {Request} request
 * @param {() => AsyncIterable<import("./reply.mjs").Chunk>} send
 */
async function* meter(request, send) {
  const { signal } = request;
  const sessionId = String(request.sessionId);
  const isCompaction = request.purpose === "compaction";
  const agent = agents.get(sessionId);
  const text = isCompaction ? undefined : knownAnswers.get(sessionId);
  if (text !== undefined) {
    knownAnswers.delete(sessionId);
    yield { type: "block-start", index: 0, blockType: "text" };
    yield { type: "block-end", index: 0, block: { type: "text", text } };
    yield { type: "finish", reason: { kind: "stop" } };
    return;
  }
  if (isCompaction && agent) {
    /** @type {Permit} */
    const { maxTokens } = await ask({ agent, signal }, "autoknit.request", { isCompaction });
    request.maxTokens = Math.min(request.maxTokens, maxTokens);
  }
  const reply = new Reply();
  /** @type {Exchange} */
  const exchange = {};
  let told = 0;
  const tellNews = () => {
    tell("autoknit.streamed", { sessionId, bytes: reply.bytes - told, pieces: isCompaction ? [] : reply.news() });
    told = reply.bytes;
  };
  const progress = setInterval(() => reply.bytes > told && !signal.aborted && tellNews(), TELL_EVERY_MS);
  try {
    await exchanges.run(exchange, async () => {
      for await (const chunk of send()) reply.add(chunk);
    });
  } finally {
    clearInterval(progress);
  }
  if (!signal.aborted) {
    const { bytes, reasoningBytes, usage, reason } = reply;
    const shownBytes = bytes - reasoningBytes;
    tellNews();
    const report = { sessionId, isCompaction, bytes, shownBytes, usage, calls: reply.calls() };
    tell("autoknit.ended", { ...report, ...reason, ...exchange });
  }
  yield* reply.mended();
}

/**
 * One process serves every role, so each session is given its own system prompt and tools.
 * @param {Context} context
 * @param {Assembly} _draft
 * @param {Partial<Call>} call
 * @param {() => Promise<Assembly>} next
 */
async function assemble(context, _draft, { agent, signal }, next) {
  const assembly = await next();
  const sessionId = String(agent?.session.id);
  if (agent && signal && !profiles.has(sessionId)) {
    profiles.set(sessionId, await ask({ agent, signal }, "autoknit.profile", {}));
  }
  const { systemPrompt = "", tools = [], added = [] } = profiles.get(sessionId) ?? {};
  for (const tool of added.filter(({ name }) => !addedNames.has(name))) {
    addedNames.add(tool.name);
    // dsh knows only a part of JSON Schema, and the tool's server checks the arguments.
    register(context, { ...tool, parameters: { type: "object" } });
  }
  const own = assembly.tools.filter(({ name }) => tools.includes(name) && !addedNames.has(name));
  const sections = [{ name: "autoknit", text: systemPrompt, interpolate: false }];
  return { ...assembly, sections, tools: [...own, ...added], contexts: [] };
}

/**
 * @param {Call} call
 * @param {() => Promise<object>} next
 */
async function permit(call, next) {
  const config = await next();
  const { knownAnswer, ...limits } = await ask(call, "autoknit.request", {});
  const sessionId = String(call.agent.session.id);
  if (knownAnswer === undefined) knownAnswers.delete(sessionId);
  else knownAnswers.set(sessionId, knownAnswer);
  return { ...config, ...limits };
}

/**
 * A session holds only a reference to a picture.
 * @param {Context} context
 * @param {Block} block
 */
async function stored(context, block) {
  if (block.type === "text") return block;
  const picture = { data: Buffer.from(block.data, "base64"), mediaType: block.mimeType };
  return { type: "image", attachment: await context.get("attachments").saveImage(picture) };
}

/**
 * @param {Context} context
 * @param {Tool} tool
 */
function register(context, tool) {
  context.tools.register({
    ...tool,
    output: {
      schema: { type: "string" },
      render: (/** @type {object} */ _input, /** @type {string} */ blocks) => JSON.parse(blocks),
    },
    execute: async (/** @type {object} */ input, /** @type {Call} */ call) => {
      /** @type {Block[]} */
      const blocks = await ask(call, "autoknit.tool", { name: tool.name, input });
      return JSON.stringify(await Promise.all(blocks.map((block) => stored(context, block))));
    },
  });
}

/**
 * @param {Context} context
 * @param {{ tools: Tool[] }} config
 */
export function apply(context, { tools }) {
  for (const tool of tools) register(context, tool);

  // dsh would tell the model its own working directory, which is not where the tools run.
  context.on("agent/created", (/** @type {Call} */ { agent }) => {
    agents.set(String(agent.session.id), agent);
    agent.ctx.systemPrompt.context({ name: "working-directory:current", order: 0, text: "" });
  });
  context.on("system-prompt/assemble", assemble.bind(null, context), { prepend: true });

  loadTheAddonAlone();
  watchExchanges();
  context.on("llm/stream", meter);
  context.on("agent/request", permit);
  // Compaction has the first word, as it can cure a full window.
  context.on("agent/request-error", async (/** @type {Call} */ call, /** @type {() => Promise<object>} */ next) => {
    const action = await next();
    return action ?? ((await ask(call, "autoknit.retry", {})) ? { kind: "retry" } : undefined);
  });
}
