// One reply of a model, as dsh streams it. dsh drops every tool call of a reply that is cut off, breaks or holds one
// call that is not JSON. This finds the calls that arrived whole.
import { Buffer } from "node:buffer";

/**
 * @typedef {{ type: string, text?: string, id?: string, name?: string, arguments?: string }} Block
 * @typedef {{ kind: string, failure?: { code: string, message: string } }} Reason
 * @typedef {{ type: string, index: number, blockType: string, text: string, id: string, name?: string,
 *   argumentsDelta: string, block: Block, usage: object, reason: Reason }} Chunk
 * @typedef {{ type: string, text?: string, name?: string, path?: string }} Piece
 */

/**
 * @param {Block} block
 * @returns {string | undefined} why it is a call that cannot be made
 */
function faultOf(block) {
  if (block.type !== "tool-call") return undefined;
  try {
    const input = JSON.parse(block.arguments ?? "");
    return input?.constructor === Object ? undefined : "the arguments are not a JSON object";
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}

/** @param {Block} call */
function fileOf(call) {
  return call.arguments?.match(/"file_path"\s*:\s*"([^"\n]{1,300})"/)?.[1];
}

export class Reply {
  /** @type {Chunk[]} */
  chunks = [];
  /** @type {Map<number, Block>} */
  blocks = new Map();
  /** @type {Map<Block, number>} how much of each block's text or arguments has been told */
  told = new Map();
  bytes = 0;
  reasoningBytes = 0;
  /** @type {object | undefined} */
  usage;
  /** @type {Reason} */
  reason = { kind: "aborted" };

  /** @param {Chunk} chunk */
  add(chunk) {
    this.chunks.push(chunk);
    const size = Buffer.byteLength(chunk.text ?? chunk.argumentsDelta ?? "");
    this.bytes += size;
    if (chunk.type === "reasoning-delta") this.reasoningBytes += size;
    if (chunk.type === "usage") this.usage = chunk.usage;
    if (chunk.type === "finish") this.reason = chunk.reason;
    if (chunk.type === "block-start") {
      this.blocks.set(chunk.index, { type: chunk.blockType, [chunk.blockType === "tool-call" ? "arguments" : "text"]: "" });
    }
    const block = this.blocks.get(chunk.index);
    if (!block) return;
    if (chunk.type === "tool-call-delta") {
      Object.assign(block, { id: chunk.id, name: chunk.name ?? block.name });
      block.arguments += chunk.argumentsDelta;
    } else if (chunk.type.endsWith("-delta")) {
      block.text += chunk.text;
    } else if (chunk.type === "block-end") {
      // The streamed arguments count: one of dsh's adapters closes JSON that was cut off, and so invents half a file.
      const isUnstreamed = !block.arguments && chunk.block.arguments !== "{}";
      Object.assign(block, chunk.block, block.type === "tool-call" && !isUnstreamed && { arguments: block.arguments });
    }
  }

  /** @returns {Piece[]} what has arrived since this was last asked */
  news() {
    const pieces = [];
    for (const block of this.blocks.values()) {
      // Half a character would spoil the whole message, so it waits for its other half.
      const whole = (block.text ?? block.arguments ?? "").replace(/[\ud800-\udbff]$/, "");
      const text = whole.slice(this.told.get(block));
      this.told.set(block, whole.length);
      if (!text) continue;
      if (block.type === "tool-call") pieces.push({ type: "call", name: block.name ?? "", path: fileOf(block) });
      if (block.type === "text" || block.type === "reasoning") pieces.push({ type: block.type, text });
    }
    return pieces;
  }

  /** The tool calls, each with its file and, if it is not whole, its fault. */
  calls() {
    return [...this.blocks.values()]
      .filter((block) => block.type === "tool-call")
      .map((block) => ({
        name: block.name ?? "",
        path: fileOf(block),
        fault: faultOf(block),
      }));
  }

  /** The stream for dsh: as it came, or with only the calls that are whole. */
  mended() {
    const calls = this.calls();
    const isSound = this.reason.kind === "tool-calls" && calls.every((call) => !call.fault);
    if (isSound || calls.length === 0 || this.reason.kind === "aborted") return this.chunks;
    const kept = [...this.blocks.values()].filter((block) => !faultOf(block));
    const finish = calls.some((call) => !call.fault)
      ? { kind: "tool-calls" }
      : { kind: "error", failure: this.reason.failure ?? { code: "MALFORMED_RESPONSE", message: "no call is whole" } };
    return [
      ...kept.flatMap((block, index) => [
        { type: "block-start", index, blockType: block.type },
        { type: "block-end", index, block },
      ]),
      ...(this.usage ? [{ type: "usage", usage: this.usage }] : []),
      { type: "finish", reason: finish },
    ];
  }
}
